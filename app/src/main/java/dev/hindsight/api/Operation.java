package dev.hindsight.api;

import io.javalin.http.HandlerType;
import java.util.List;
import java.util.function.Function;

/**
 * One thing that can be asked.
 *
 * @param names the parameters of a GET, or the fields of a POST's body; any other is refused
 * @param work returns the answer, as JSON
 */
record Operation(
    HandlerType method, String path, List<String> names, Function<Call, String> work) {}
