package dev.hindsight.console;

/**
 * What every template knows of its visitor and its address.
 *
 * @param notices what stands above the page
 */
public record Frame(
    String role, String database, String csrf, Query query, Words words, Notices notices) {}
