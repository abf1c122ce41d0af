package dev.hindsight.cli;

import dev.hindsight.database.HindsightException;
import dev.hindsight.sync.Typing;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The choice of types in DuckDB and Parquet. */
final class TypingOptions {
  @Option(
      names = "--types",
      paramLabel = "STYLE",
      description = "Arrays and JSON in DuckDB and Parquet: native (lists and JSON) or text.")
  private Typing.@Nullable Style style;

  @Option(
      names = "--decimal",
      paramLabel = "P,S",
      converter = DecimalSize.class,
      description =
          "Plain numeric in DuckDB and Parquet: a DECIMAL such as 38,9, or none for text."
              + " A value that would be rounded is an error.")
  private @Nullable String decimal;

  Typing typing() {
    return new Typing(style, decimal);
  }

  static final class DecimalSize implements ITypeConverter<String> {
    @Override
    public String convert(String typed) {
      try {
        return Typing.parseDecimal(typed);
      } catch (HindsightException e) {
        throw new TypeConversionException(e.getMessage());
      }
    }
  }
}
