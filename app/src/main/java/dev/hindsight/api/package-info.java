/**
 * The HTTP API. It only translates: {@code Operations} lists what can be asked, and each request
 * runs on a connection of the caller's own role. A test holds it to its {@code openapi.yaml}.
 */
@NullMarked
package dev.hindsight.api;

import org.jspecify.annotations.NullMarked;
