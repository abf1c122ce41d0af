package dev.hindsight.api;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.Remedy;
import dev.hindsight.history.Filter;
import dev.hindsight.undo.ChangeFilter;
import dev.hindsight.undo.OnConflict;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** {@link Program} holds the answers to the description, and this the routes. */
class DescriptionTest {
  @Test
  void itHasEachRouteWithItsParametersAndFields() {
    var routes = new TreeMap<>(Map.of("GET " + Api.DESCRIPTION, Set.<String>of()));
    for (var operation : Operations.ALL) {
      routes.put(operation.method().name() + " " + operation.path(), Set.copyOf(operation.names()));
    }
    var described = new TreeMap<String, Set<String>>();
    for (var path : Description.TREE.get("paths").properties()) {
      for (var method : path.getValue().properties()) {
        described.put(
            method.getKey().toUpperCase(Locale.ROOT) + " " + path.getKey(),
            names(method.getValue()));
      }
    }

    assertThat(described).isEqualTo(routes);
    assertThat(Description.TREE.at("/servers/0/url").asString()).isEqualTo(Api.ROOT);
  }

  private static Set<String> names(JsonNode operation) {
    var names = new TreeSet<String>();
    for (var each : operation.path("parameters")) {
      var parameter = Description.resolve(each);
      if (parameter.get("in").asString().equals("query")) {
        names.add(parameter.get("name").asString());
      }
    }
    if (operation.has("requestBody")) {
      addFields(Description.bodyOf(operation), names);
    }
    return names;
  }

  private static void addFields(JsonNode reference, Set<String> names) {
    var schema = Description.resolve(reference);
    names.addAll(schema.path("properties").propertyNames());
    schema.path("allOf").forEach(part -> addFields(part, names));
  }

  @Test
  void itHasTheLibrarysChoices() {
    Map.of(
            "/Filters/items/properties/op", List.<Enum<?>>of(Filter.Operator.values()),
            "/Options/properties/on_conflict", List.<Enum<?>>of(OnConflict.values()),
            "/Kind", List.<Enum<?>>of(ChangeFilter.Kind.values()))
        .forEach(
            (place, choices) ->
                assertThat(
                        Program.each(
                            Description.TREE.at("/components/schemas" + place + "/enum"), ""))
                    .isEqualTo(choices.stream().map(Fields::spelling).toList()));
  }

  @Test
  void aRemedyNamesOnlyAddressesThatExist() {
    var addresses =
        Stream.of(Remedy.values())
            .flatMap(remedy -> Stream.of(ApiWording.INSTANCE.ending(remedy, null).split("[ .]")))
            .filter(word -> word.startsWith(Api.ROOT));

    assertThat(addresses)
        .isNotEmpty()
        .isSubsetOf(Operations.ALL.stream().map(each -> Api.ROOT + each.path()).toList());
  }
}
