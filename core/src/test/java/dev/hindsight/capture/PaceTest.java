package dev.hindsight.capture;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PaceTest {
  private final Pace pace = new Pace(0);
  private long now;

  private long lingerMillisAfter(int millis, int changesPerMilli) {
    for (int i = 0; i < millis; i++) {
      for (int change = 0; change < changesPerMilli; change++) {
        pace.countChange();
      }
      now += MILLISECONDS.toNanos(1);
      pace.update(now);
    }
    return NANOSECONDS.toMillis(pace.linger());
  }

  @Test
  void theWaitGrowsWithTheRateAndHasALimit() {
    assertThat(lingerMillisAfter(3_000, 3)).isEqualTo(1);
    assertThat(lingerMillisAfter(3_000, 6)).isBetween(5L, 20L);
    assertThat(lingerMillisAfter(3_000, 500)).isEqualTo(100);
  }

  @Test
  void oneTransactionOfAThousandRowsDoesNotMakeTheServerBusy() {
    lingerMillisAfter(1, 1_000);

    assertThat(lingerMillisAfter(50, 0)).isEqualTo(1);
  }

  @Test
  void aBacklogIsSoonForgotten() {
    lingerMillisAfter(5_000, 500);

    assertThat(lingerMillisAfter(700, 1)).isEqualTo(1);
  }
}
