/** The library's entry point. */
@NullMarked
package dev.hindsight;

import org.jspecify.annotations.NullMarked;
