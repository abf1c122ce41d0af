/** Gives programs the changes in order: consumers, positions and rows. */
@NullMarked
package dev.hindsight.feed;

import org.jspecify.annotations.NullMarked;
