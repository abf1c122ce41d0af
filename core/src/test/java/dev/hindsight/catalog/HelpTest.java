package dev.hindsight.catalog;

import static dev.hindsight.fixture.Cdc.ITEM;
import static dev.hindsight.fixture.Cdc.assertRefused;
import static dev.hindsight.fixture.Cdc.captureItem;
import static dev.hindsight.fixture.Cdc.changes;
import static dev.hindsight.fixture.Cdc.enable;
import static dev.hindsight.fixture.Cdc.install;
import static dev.hindsight.fixture.Cdc.prepare;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hindsight.fixture.Installed;
import dev.hindsight.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Installed.class)
class HelpTest {
  /** The names of the columns that a query returns. */
  private static String columns(TestDatabase db, String source) {
    db.execute("create temporary view shown as select * from " + source);
    var names =
        db.value(
            "select string_agg(attname, ' ' order by attnum) from pg_attribute where attrelid = 'shown'::regclass");
    db.execute("drop view shown");
    return names;
  }

  @Test
  void resultsHaveSqlServersColumnsInItsOrder(TestDatabase db) {
    install(db);

    """
    sys.sp_cdc_help_change_data_capture(): source_schema source_table capture_instance object_id source_object_id start_lsn end_lsn supports_net_changes has_drop_pending role_name index_name filegroup_name create_date index_column_list captured_column_list
    sys.sp_cdc_get_captured_columns(''): source_schema source_table capture_instance column_name column_id column_ordinal data_type character_maximum_length numeric_precision numeric_precision_radix numeric_scale datetime_precision
    sys.sp_cdc_get_ddl_history(''): source_schema source_table capture_instance required_column_update ddl_command ddl_lsn ddl_time
    sys.sp_cdc_help_jobs(): job_id job_type job_name maxtrans maxscans continuous pollinginterval retention threshold
    sys.sp_cdc_generate_wrapper_function(): function_name create_script
    cdc.change_tables: object_id version source_object_id capture_instance start_lsn end_lsn supports_net_changes has_drop_pending role_name index_name filegroup_name create_date partition_switch
    cdc.captured_columns: object_id column_name column_id column_type column_ordinal is_computed masking_function
    cdc.index_columns: object_id column_name index_ordinal column_id
    cdc.ddl_history: source_object_id object_id required_column_update ddl_command ddl_lsn ddl_time
    cdc.lsn_time_mapping: start_lsn tran_begin_time tran_end_time tran_id tran_begin_lsn
    cdc.cdc_jobs: job_type maxtrans maxscans continuous pollinginterval retention threshold
    sys.dm_cdc_log_scan_sessions: session_id start_time end_time duration scan_phase error_count start_lsn current_lsn end_lsn tran_count last_commit_lsn last_commit_time log_record_count schema_change_count command_count first_begin_cdc_lsn last_commit_cdc_lsn last_commit_cdc_time latency empty_scan_count failed_sessions_count
    sys.dm_cdc_errors: session_id phase_number entry_time error_number error_severity error_state error_message start_lsn begin_lsn sequence_value
    """
        .lines()
        .map(line -> line.split(": ", 2))
        .forEach(line -> assertThat(columns(db, line[0])).startsWith(line[1]));
  }

  @Test
  void helpListsEachInstanceWithItsOwnColumns(TestDatabase db) {
    captureItem(
        db,
        "create table item (\"a]b\" integer, id integer, primary key (id, \"a]b\"))",
        "create table keyless (n integer)",
        "create table plain ()");
    db.execute(enable("keyless"));
    var help =
        "select source_table, index_column_list, captured_column_list from sys.sp_cdc_help_change_data_capture";

    assertThat(db.rows(help + "()"))
        .containsExactly("item|[id], [a]]b]|[a]]b], [id]", "keyless|null|[n]");
    assertThat(db.rows(help + "(source_schema => 'Public', source_name => 'KEYLESS')"))
        .containsExactly("keyless|null|[n]");
    assertRefused(db, help + "('public')", "22972");
    assertRefused(db, help + "('public', 'plain')", "22985");
    assertRefused(db, help + "('public', 'absent')", "22931");
    db.execute(enable("item", "'again'", "captured_column_list => '[a]]b], [id]'"));
  }

  @Test
  void capturedColumnsHaveTheirTypesFigures(TestDatabase db) {
    prepare(
        db,
        "create domain price as numeric(8, 2)",
        "create table item (skipped text, id integer, name varchar(20), cost price, at timestamp(3))");
    db.execute(enable("item", "excluded_column_list => 'skipped'"));

    assertThat(db.rows("select * from sys.sp_cdc_get_captured_columns('public_item')"))
        .containsExactly(
            "public|item|public_item|id|2|1|integer|null|32|2|0|null",
            "public|item|public_item|name|3|2|character varying|20|null|null|null|null",
            "public|item|public_item|cost|4|3|numeric|null|8|10|2|null",
            "public|item|public_item|at|5|4|timestamp without time zone|null|null|null|null|3");
    assertRefused(db, "select * from sys.sp_cdc_get_captured_columns('typo')", "22981");
    assertRefused(db, "select * from sys.sp_cdc_get_captured_columns(null)", "22963");
  }

  @Test
  void theFlagsSayWhichDatabasesAndTablesAreCaptured(TestDatabase db) {
    var other = db.sibling("");
    install(other);
    captureItem(db, ITEM, "create table plain ()");
    var flags =
        "select name, is_cdc_enabled from sys.databases where name in (?, ?) order by database_id";

    for (var client : List.of(db, other)) {
      assertThat(client.rows(flags, db.name(), other.name()))
          .containsExactly(db.name() + "|t", other.name() + "|f");
    }
    assertThat(
            db.connect(db.createRole(""))
                .rows(
                    "select name, object_id::regclass, schema_id::regnamespace, is_tracked_by_cdc from sys.tables order by 1"))
        .containsExactly("item|item|public|t", "plain|plain|public|f");
  }

  @Test
  void scriptsFindSqlServersBuiltInsOnTheSearchPath(TestDatabase db) {
    captureItem(db, ITEM);
    db.execute("insert into item values (1)", "insert into item values (2)");
    assertThat(changes(db, "id")).hasSize(2);
    var role = db.createRole("");
    db.execute("grant select on item to " + role);
    var reader = db.connect(role);
    reader.execute("set search_path = public, sys");

    assertThat(
            reader.value(
                """
                select object_schema_name(source_object_id), object_name(source_object_id), object_schema_name(object_id),
                       object_name(object_id), object_name('sys.fn_cdc_get_max_lsn'::regproc), object_name(0), db_name(), db_name(null)
                from cdc.change_tables
                """))
        .isEqualTo("public|item|cdc|public_item_ct|fn_cdc_get_max_lsn|null|" + db.name() + "|null");
    assertThat(
            reader.value(
                "select s.name, schema_name(schema_id) from sys.tables join sys.schemas s using (schema_id)"))
        .isEqualTo("public|public");
    assertThat(
            reader.value(
                """
                select max(__$start_lsn) = (array_agg(__$start_lsn order by id))[2], sys.max(__$start_lsn) = max(__$start_lsn),
                       sys.min(__$start_lsn) = (array_agg(__$start_lsn order by id))[1], sys.max(__$end_lsn), max('a'), min(id)
                from cdc.public_item_ct
                """))
        .isEqualTo("t|t|t|null|a|1");
    assertThat(
            reader.value(
                "select max(start_lsn) = sys.fn_cdc_get_max_lsn() from cdc.lsn_time_mapping"))
        .isEqualTo("t");
    assertThat(
            db.value(
                "select count(*) from cdc.cdc_jobs where database_id = sys.db_id(upper(current_database()))"))
        .isEqualTo("2");
  }

  @Test
  void historyGoesIntoTheChosenTablespace(TestDatabase db) {
    var space = db.name() + "_space";
    prepare(
        db,
        ITEM,
        "set allow_in_place_tablespaces = on",
        "create tablespace " + space + " location ''");
    db.execute(
        enable("item", "filegroup_name => upper('" + space + "')"), "insert into item values (1)");

    assertThat(changes(db, "id")).containsExactly("2|1");
    assertThat(db.value("select filegroup_name from cdc.change_tables")).isEqualTo(space);
    assertThat(
            db.rows(
                "select relname from pg_class join pg_tablespace space on space.oid = reltablespace where spcname = ? and relname like 'changes%'",
                space))
        .containsExactlyInAnyOrder("changes_1", "changes_1_pkey", "changes_1_row_key");
  }

  @Test
  void anInvalidIndexCannotBeTheKey(TestDatabase db) {
    prepare(db, "create table item (id integer not null)", "insert into item values (1), (1)");
    assertThatThrownBy(() -> db.execute("create unique index concurrently failed on item (id)"))
        .hasMessageStartingWith("23505");

    assertRefused(db, enable("item", "index_name => 'failed'"), "22980");
  }
}
