/** Lets people and programs in with their own database role, for the console and the HTTP API. */
@NullMarked
package dev.hindsight.access;

import org.jspecify.annotations.NullMarked;
