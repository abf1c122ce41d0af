/** A Kafka Connect source that reads the change tables and writes Debezium's envelope. */
@NullMarked
package dev.hindsight.connect;

import org.jspecify.annotations.NullMarked;
