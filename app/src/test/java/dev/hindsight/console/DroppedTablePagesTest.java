package dev.hindsight.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(Postgres.class)
class DroppedTablePagesTest {
  private static final String KEYS = "href=\"/row\\?table=public_item&amp;key=(\\d+)";

  private static Query glad(Query query) {
    return query.with("table", "item").with("col", "mood").with("op", "eq").with("val", "glad");
  }

  @ParameterizedTest
  @Tag("slow")
  @ValueSource(strings = {"drop table item", "drop table item; drop type mood"})
  void anEnumCanBeFilteredWhetherOrNotItWentWithItsTable(String mistake, TestDatabase db) {
    var site =
        new Site(
            db,
            "create type mood as enum ('sad', 'glad')",
            "create table item (id integer, mood mood, primary key (id, mood))");
    var filled = site.commit("insert into item values (1, 'sad'), (2, 'glad')");
    var drop = site.commit(mistake);
    var visitor = site.visitor("superuser");

    assertThat(visitor.collect(glad(Query.to("/as-of").with("at", filled)), KEYS))
        .containsOnly("2");
    assertThat(visitor.collect(glad(Query.to("/transaction").with("lsn", drop)), KEYS))
        .containsOnly("2");
    assertThat(visitor.page("/row?table=item&key=2&key=glad")).contains("insert", "delete");
    visitor.post(visitor.confirmation(glad(Query.to("/undo").with("lsn", drop))));
    assertThat(db.rows("table item")).containsExactly("2|glad");
  }
}
