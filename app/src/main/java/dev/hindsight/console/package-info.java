/**
 * The web console, and the metrics. Each page is a record that loads itself through a {@code Visit}
 * and has a template in {@code src/main/jte}. They are public only for the templates' sake.
 */
@NullMarked
package dev.hindsight.console;

import org.jspecify.annotations.NullMarked;
