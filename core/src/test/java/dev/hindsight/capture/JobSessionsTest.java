package dev.hindsight.capture;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.database.Database;
import dev.hindsight.embedded.LocalServer;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class JobSessionsTest {
  private static String decodingMemory(Database database) {
    try (var session = JobSessions.replication(database)) {
      return session.text("show logical_decoding_work_mem").orElseThrow();
    }
  }

  @Test
  void aLargerServerDecodesInMoreMemoryUnlessSomebodyHasChosenHowMuch() throws IOException {
    try (var server = LocalServer.temporary(Map.of("shared_buffers", "400MB"))) {
      var database = Database.of(server.url());
      assertThat(decodingMemory(database)).isEqualTo("100MB");

      try (var session = database.open()) {
        session.script("alter role current_user set logical_decoding_work_mem = '64MB'");
      }
      assertThat(decodingMemory(database)).isEqualTo("64MB");
    }
  }
}
