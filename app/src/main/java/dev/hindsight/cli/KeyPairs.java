package dev.hindsight.cli;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Pattern;

/** Reads the values of {@code --key}. */
final class KeyPairs {
  /** A quoted name may hold an equals sign, and the value is whatever follows. */
  private static final Pattern PAIR = Pattern.compile("(?s)((?:\"[^\"]*\"|[^\"=])+)=(.*)");

  private KeyPairs() {}

  static Map<String, String> read(List<String> pairs, Function<String, RuntimeException> badUsage) {
    var key = new LinkedHashMap<String, String>();
    for (var typed : pairs) {
      var pair = PAIR.matcher(typed);
      if (!pair.matches() || key.put(pair.group(1), pair.group(2)) != null) {
        throw badUsage.apply("--key takes COL=VALUE, once for each column");
      }
    }
    return key;
  }
}
