package dev.hindsight.sync;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Cluster;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MoneyTest {
  @Test
  void eachTargetShowsTheSourcesAmountsWhateverItsOwnLocale(@TempDir Path folder) throws Exception {
    try (var server = new Cluster(Map.of())) {
      server.addLocales("ja_JP");
      try (var db = server.newDatabase()) {
        var yen = "set lc_monetary = 'ja_JP.UTF-8'";
        var insert = "insert into item values (%s, array[9999::money], row(9999::money))";
        var setup =
            new Setup(
                db,
                folder,
                yen,
                "alter database " + db.name() + " " + yen,
                "create type boxed as (price money)",
                "create table item (price money primary key, prices money[], box boxed)",
                insert.formatted(9999));
        setup.sides.forEach(Setup.Side::sync);
        db.execute(insert.formatted(9998));
        setup.sides.forEach(Setup.Side::sync);

        var query = "select price, prices, box from public.item order by 1";
        var byElement = query.replace("prices", "prices[1]");
        assertThat(setup.duck.rows(byElement)).isEqualTo(db.rows(byElement));
        assertThat(setup.postgres.rows(query))
            .containsExactly("9998|{9999}|(\"￥9,999\")", "9999|{9999}|(\"￥9,999\")");
      }
    }
  }
}
