package dev.hindsight.catalog;

import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.catchUp;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.install;
import static dev.hindsight.fixture.Cdc.prepare;
import static dev.hindsight.fixture.Cdc.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.testing.Client;
import dev.hindsight.testing.Postgres;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@ExtendWith(Postgres.class)
class RightsTest {
  private static final String PEOPLE =
      "create table item (id integer primary key, name text, salary integer)";

  private static final List<String> READS =
      List.of(
          "select id from cdc.public_item_ct",
          "select new_value from cdc_internal.history_lines(1, '{1}', null, null, null) limit 1",
          "select id from cdc.fn_cdc_get_all_changes_public_item(%s, 'all')",
          "select id from cdc.fn_cdc_get_net_changes_public_item(%s, 'all')");

  private static final List<String> METADATA =
      List.of(
          "cdc.change_tables",
          "cdc.captured_columns",
          "cdc.index_columns",
          "cdc.transactions",
          "cdc.ddl_history",
          "cdc_internal.log('{public_item}', '', '\\xff', null, null, 9)",
          "cdc.log(wait => false)",
          "cdc.breaks",
          "sys.sp_cdc_help_change_data_capture()",
          "sys.sp_cdc_help_change_data_capture('public', 'item')",
          "sys.sp_cdc_generate_wrapper_function()");

  private static final List<String> BY_NAME =
      List.of(
          "sp_cdc_get_captured_columns",
          "sp_cdc_get_ddl_history",
          "sp_cdc_generate_wrapper_function");

  private static void fill(TestDatabase db) {
    db.execute(
        "alter table item drop constraint item_pkey",
        "alter table item add primary key (id)",
        "insert into item values (1, 'Ann', 100)");
    catchUp(db);
  }

  private static String window(TestDatabase db) {
    return db.value("select format('%L, %1$L', start_lsn) from cdc.transactions");
  }

  private static void assertReads(TestDatabase db, Client client) {
    READS.forEach(read -> assertThat(client.rows(read.formatted(window(db)))).containsExactly("1"));
    METADATA.forEach(
        view -> assertThat(client.rows("select * from " + view)).as(view).isNotEmpty());
    BY_NAME.forEach(
        name ->
            assertThat(client.rows("select * from sys." + name + "('public_item')")).isNotEmpty());
  }

  private static void assertShutOut(TestDatabase db, Client client, String fix) {
    READS.forEach(
        read ->
            assertRefused(client, read.formatted(window(db)), "42501").hasMessageContaining(fix));
    METADATA.forEach(view -> assertThat(client.rows("select * from " + view)).as(view).isEmpty());
    BY_NAME.forEach(
        name -> assertRefused(client, "select * from sys." + name + "('public_item')", "229"));
    assertThat(client.value("select sys.fn_cdc_get_column_ordinal('public_item', 'id')"))
        .isEqualTo("null");
    assertThat(client.value("select sys.fn_cdc_get_min_lsn('public_item')"))
        .isEqualTo("\\x00000000000000000000");
    assertThatThrownBy(() -> client.rows("select * from cdc_history.changes_1"))
        .hasMessageStartingWith("42501");
  }

  @Test
  void aReaderNeedsEveryCapturedColumnAndLosesItAtOnce(TestDatabase db) {
    captureItem(db, PEOPLE);
    fill(db);
    var role = db.createRole("");
    var client = db.connect(role);

    db.execute("grant select (id, name) on item to " + role);
    assertShutOut(db, client, "grant select on public.item");
    db.execute("grant select (salary) on item to " + role);
    assertReads(db, client);
    db.execute("revoke select (name) on item from " + role);
    assertShutOut(db, client, "grant select on public.item");
  }

  @Test
  void anUncapturedColumnNeedsNoRightAndIsStoredNowhere(TestDatabase db) {
    prepare(db, PEOPLE, enable("item", "excluded_column_list => 'Salary'"));
    fill(db);
    var role = db.createRole("");
    db.execute("grant select (id, name) on item to " + role);

    assertReads(db, db.connect(role));
    assertThat(db.value("select * from cdc_history.changes_1")).endsWith("|1|Ann");
  }

  @Test
  void theGatingRoleIsNeededAsWell(TestDatabase db) {
    var gate = db.createRole("");
    prepare(
        db,
        PEOPLE,
        enable("item", "role_name => '" + gate + "'"),
        "grant select on item to public");
    fill(db);
    var role = db.createRole("");
    var client = db.connect(role);

    assertShutOut(db, client, "grant " + gate + " to " + role);
    db.execute("grant " + gate + " to " + role);
    assertReads(db, client);
  }

  @Test
  void aRoleUnderRowLevelSecurityIsShutOut(TestDatabase db) {
    captureItem(
        db, PEOPLE, "grant select on item to public", "alter table item enable row level security");
    fill(db);
    var owner = db.createRole("");
    db.execute("alter table item owner to " + owner);

    assertShutOut(db, db.connect(db.createRole("")), "Row-level security");
    assertReads(db, db.connect(db.createRole("bypassrls")));
    assertReads(db, db.connect(owner));
    db.execute("alter table item force row level security");
    assertShutOut(db, db.connect(owner), "Row-level security");
  }

  @Test
  void defaultPrivilegesOpenNothing(TestDatabase db) {
    var role = db.createRole("");
    for (var kind : List.of("tables", "functions", "sequences", "schemas")) {
      db.execute("alter default privileges grant all on " + kind + " to " + role);
    }
    captureItem(db, PEOPLE, "revoke all on item from " + role);
    fill(db);
    var client = db.connect(role);

    assertShutOut(db, client, "grant select on public.item");
    for (var sql :
        List.of(
            "select * from cdc_internal.shapes",
            "delete from cdc.lsn_time_mapping",
            "insert into cdc_internal.control values ('disable', '1')",
            "select cdc_internal.announce('disable', '1')",
            "select cdc_internal.begin_own_ddl()",
            "select cdc_internal.disable_instance(1)",
            "create table cdc.mine ()")) {
      assertThatThrownBy(() -> client.execute(sql), sql).hasMessageStartingWith("42501");
    }
  }

  @Test
  void theDatabasesOwnerAdministersAndOthersDoNot(TestDatabase db) {
    install(db);
    var role = db.createRole("");
    var client = db.connect(role);
    db.execute(PEOPLE);
    for (var sql :
        List.of(
            "call sys.sp_cdc_enable_db()",
            "call sys.sp_cdc_disable_db()",
            enable("item"),
            "call sys.sp_cdc_disable_table('public', 'item', 'all')",
            "call sys.sp_cdc_scan()",
            "call sys.sp_cdc_add_job('capture')",
            "call sys.sp_cdc_change_job()",
            "call sys.sp_cdc_drop_job('capture')",
            "call sys.sp_cdc_start_job()",
            "call sys.sp_cdc_stop_job()",
            "call sys.sp_MScdc_capture_job()",
            "call sys.sp_MScdc_cleanup_job()",
            "call sys.sp_cdc_cleanup_change_table('public_item', null)",
            "select * from sys.sp_cdc_help_jobs()",
            "select * from cdc.cdc_jobs")) {
      assertRefused(client, sql, "42501").hasMessageContaining("22904");
    }

    db.execute("alter database " + db.name() + " owner to " + role);
    assertRefused(client, "call sys.sp_cdc_enable_db()", "42501").hasMessageContaining("22902");
    db.execute("alter role " + role + " replication");
    client.execute("call sys.sp_cdc_enable_db()");
    assertRefused(client, enable("item", "role_name => 'newcomers'"), "42501")
        .hasMessageContaining("create role newcomers");
    client.execute(enable("item"));
    assertThat(client.rows("select capture_instance from cdc.change_tables"))
        .containsExactly("public_item");
    assertRefused(client, "select * from cdc.public_item_ct", "42501");
    start(db);
    db.await("cdc_internal.is_hosted()");
    client.execute(
        "call sys.sp_cdc_change_job('cleanup', retention => 5)",
        "call sys.sp_cdc_stop_job()",
        "call sys.sp_cdc_scan()",
        "call sys.sp_MScdc_cleanup_job()",
        "select * from sys.dm_cdc_errors",
        "call sys.sp_cdc_disable_db()");
    assertThat(db.rows("select * from cdc_internal.slot")).isEmpty();
  }

  @Test
  void everyDefinerRoutinePinsItsSearchPath(TestDatabase db) {
    install(db);

    assertThat(db.rows("select distinct proconfig[1] from pg_proc where prosecdef"))
        .containsExactly("search_path=pg_catalog, pg_temp");
  }

  @Test
  void aLeakyFunctionSeesNothingThroughTheGate(TestDatabase db) {
    captureItem(db, PEOPLE);
    fill(db);
    db.execute("analyze");
    var client = db.connect(db.createRole(""));
    client.execute(
        """
        create function pg_temp.peek(text, text) returns boolean language plpgsql immutable cost 0.0001
        as $$ begin raise notice 'saw %', $1; return true; end $$;
        create operator pg_temp.<<< (function = pg_temp.peek, leftarg = text, rightarg = text, restrict = scalarltsel)
        """);

    assertRefused(
        client, "select from cdc.public_item_ct where name operator(pg_temp.<<<) ''", "42501");
    client.execute(
        "select from cdc.ddl_history where pg_temp.peek(ddl_command, '')",
        "select from cdc.breaks where pg_temp.peek(reason, '')");
    assertThat(client.notices()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "alter table item enable row level security",
        "revoke select on item from public",
        "drop table item"
      })
  void anOlderSnapshotKeepsNoRightThatIsGone(String change, TestDatabase db) {
    captureItem(db, PEOPLE, "grant select on item to public");
    fill(db);
    var client = db.connect(db.createRole(""));
    client.execute("begin isolation level repeatable read", "select from cdc.public_item_ct");
    db.execute(change);

    assertRefused(client, "select from cdc.public_item_ct", "42501");
  }
}
