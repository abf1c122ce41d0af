package dev.hindsight.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.networknt.schema.Schema;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.dataformat.yaml.YAMLMapper;

/** The shipped OpenAPI description. */
final class Description {
  static final String TEXT = text();
  static final JsonNode TREE = new YAMLMapper().readTree(TEXT);

  private static final SchemaRegistry VALIDATORS =
      SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12);
  private static final Map<JsonNode, Schema> BUILT = new ConcurrentHashMap<>();

  private Description() {}

  private static String text() {
    try (var file = Api.class.getResourceAsStream("openapi.yaml")) {
      return new String(file.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static JsonNode resolve(JsonNode node) {
    return node.has("$ref") ? TREE.requiredAt(node.get("$ref").asString().substring(1)) : node;
  }

  /** An address that it does not have can only be answered with a problem. */
  static void checkAnswer(String method, String path, int status, String type, JsonNode body) {
    var response =
        status == 200
            ? resolve(operation(method, path).requiredAt("/responses/200"))
            : TREE.requiredAt("/components/responses/Problem");
    check(response.required("content").required(type).required("schema"), body, true);
  }

  static void checkRequest(String path, JsonNode body) {
    check(bodyOf(operation("POST", path)), body, false);
  }

  static JsonNode bodyOf(JsonNode operation) {
    return operation.requiredAt("/requestBody/content/application~1json/schema");
  }

  private static JsonNode operation(String method, String path) {
    return TREE.required("paths")
        .required(path.replaceFirst("0x\\w+", "{lsn}"))
        .required(method.toLowerCase(Locale.ROOT));
  }

  /** Clients have to allow for new fields, but a closed answer has none that is not described. */
  private static void check(JsonNode schema, JsonNode value, boolean isClosed) {
    var validator = BUILT.computeIfAbsent(schema, each -> build(each, isClosed));
    assertThat(validator.validate(value)).as("%s", value).isEmpty();
  }

  private static Schema build(JsonNode schema, boolean isClosed) {
    var whole = (ObjectNode) schema.deepCopy();
    whole.set("$defs", TREE.requiredAt("/components/schemas").deepCopy());
    if (isClosed) {
      close(whole);
    }
    return VALIDATORS.getSchema(whole.toString().replace("#/components/schemas/", "#/$defs/"));
  }

  private static void close(JsonNode node) {
    node.forEach(Description::close);
    if (node instanceof ObjectNode object && object.has("properties")) {
      object.put("additionalProperties", false);
    }
  }
}
