package dev.hindsight.database;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class PacedInputTest {
  /** With a pause after each window, this would take minutes. */
  @Test
  @Timeout(30)
  void aSmallWindowDoesNotHoldABacklogUp() throws IOException {
    var backlog = new byte[32 << 20];
    try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        var reader = new Socket()) {
      reader.setReceiveBufferSize(40 << 10);
      reader.connect(listener.getLocalSocketAddress());
      var sender = listener.accept();
      var sending =
          CompletableFuture.runAsync(
              () ->
                  assertThatCode(
                          () -> {
                            try (sender) {
                              sender.getOutputStream().write(backlog);
                            }
                          })
                      .doesNotThrowAnyException());
      PacedInput.allowPause(MILLISECONDS.toNanos(200));

      var input = PacedInput.of(reader, reader.getInputStream());
      assertThat(input.transferTo(OutputStream.nullOutputStream())).isEqualTo(backlog.length);
      sending.join();
    } finally {
      PacedInput.allowPause(1);
    }
  }

  @Test
  void aLookAtASilentStreamLastsLongerAndLeavesTheDriversTimeout() throws IOException {
    try (var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        var reader = new Socket(listener.getInetAddress(), listener.getLocalPort());
        var sender = listener.accept()) {
      var input = PacedInput.of(reader, reader.getInputStream());
      reader.setSoTimeout(1);
      long start = System.nanoTime();
      int looks = 0;
      for (; System.nanoTime() - start < Duration.ofMillis(500).toNanos(); looks++) {
        assertThatThrownBy(input::read).isInstanceOf(SocketTimeoutException.class);
      }

      assertThat(looks).isLessThan(240);
      assertThat(reader.getSoTimeout()).isEqualTo(1);
      sender.getOutputStream().write(7);
      reader.setSoTimeout(60_000);
      assertThat(input.read()).isEqualTo(7);

      // Only a look is cut short. The rest of a message is awaited.
      PacedInput.allowPause(0);
      CompletableFuture.delayedExecutor(50, MILLISECONDS)
          .execute(
              () ->
                  assertThatCode(() -> sender.getOutputStream().write(8))
                      .doesNotThrowAnyException());
      try {
        assertThat(input.read()).isEqualTo(8);
      } finally {
        PacedInput.allowPause(1);
      }
    }
  }
}
