/** Copies tables out of a captured database: into a warehouse that is kept fresh, or a file. */
@NullMarked
package dev.hindsight.sync;

import org.jspecify.annotations.NullMarked;
