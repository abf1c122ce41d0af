package org.hibernate.agroal.internal;

/**
 * Debezium's sink reads this class's name for the default of its pool. The tests choose HikariCP,
 * so they need no more of that library than the name.
 */
public final class AgroalConnectionProvider {
  private AgroalConnectionProvider() {}
}
