package dev.hindsight.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

/** {@code checks/release} makes and uses a real archive, which takes jars. */
class ClassArchiveTest {
  @Test
  void listsThatNumberTheirClassesDifferentlyBecomeOne() {
    var lines =
        List.of(
            "java/lang/Object id: 0",
            "dev/hindsight/cli/LogCommand id: 1",
            "jdk/proxy2/$Proxy3 id: 2 super: 0 source: __dynamic_proxy__",
            "java/lang/Object id: 0",
            "dev/hindsight/cli/UndoCommand id: 1");

    assertThat(ClassArchive.merge(lines))
        .containsExactly(
            "java/lang/Object", "dev/hindsight/cli/LogCommand", "dev/hindsight/cli/UndoCommand");
  }

  @Test
  void picocliIsArchivedWithoutItsLambdas() {
    var own = "@lambda-proxy dev/hindsight/cli/Main run ()Ljava/lang/Runnable;";
    var lines =
        List.of(
            "picocli/CommandLine",
            "@lambda-proxy dev/hindsight/cli/Main handle ()Lpicocli/CommandLine$IParameterExceptionHandler;",
            own);

    assertThat(ClassArchive.merge(lines)).containsExactly("picocli/CommandLine", own);
  }
}
