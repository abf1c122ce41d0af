package dev.hindsight.oracle;

import dev.hindsight.oracle.Column.Role;
import java.util.List;

/** The families without triggers. */
final class ConstrainedTables {
  private ConstrainedTables() {}

  /** A template for the value of a column in one of the table's rows. */
  static String any(String table, String column) {
    return "(select %2$s from %1$s order by id < #, id limit 1)".formatted(table, column);
  }

  /** A template in which two rows trade values by way of a spare one. */
  static String swap(String table, String column, String spare) {
    return """
        do $$ declare a %1$s; b %1$s; begin \
        select * into a from %1$s order by id < #, id limit 1; \
        select * into b from %1$s where id <> a.id order by id < #, id limit 1; \
        if found then \
        update %1$s set %2$s = %3$s where %2$s = a.%2$s; \
        update %1$s set %2$s = a.%2$s where %2$s = b.%2$s; \
        update %1$s set %2$s = b.%2$s where %2$s = %3$s; \
        end if; end $$\
        """
        .formatted(table, column, spare);
  }

  static void plain(Schema schema) {
    var item =
        schema.add(
            new Table("item", "id").fixed("id", "#").fixed("low", "#").fixed("high", "# + 2"),
            "create table item (id integer primary key, low integer, high integer, note varchar(10), n integer, check (low <= high))");
    item.note().number();
    schema.obey(
        new RowRules.Check(
            item, "check", List.of("low", "high"), row -> row.number("low") <= row.number("high")));
    schema.run(
        swap("item", "id", "99"),
        "update item set low = high where id <= #",
        "update item set high = low where id >= #",
        "update item set low = 0, high = 9 where id = #",
        "delete from item where id = @;; insert into item (id, low, high) values (@, 1, 5)");
  }

  static void references(Schema schema) {
    var team =
        schema.add(
            new Table("team", "id").fixed("id", "#").fixed("code", "#").fixed("lead", null).note(),
            "create table team (id integer primary key, code integer not null unique, lead integer, note varchar(10))");
    var person =
        schema.add(
            new Table("person", "id")
                .fixed("id", "#")
                .fixed("team", any("team", "id"))
                .fixed("boss", "(select id from person where id = #)")
                .note(),
            "create table person (id integer primary key, team integer not null references team on delete cascade on update cascade, boss integer references person on delete set null on update cascade, note varchar(10))",
            "alter table team add foreign key (lead) references person");
    var task =
        schema.add(
            new Table("task", "person", "id")
                .fixed("person", any("person", "id"))
                .fixed("id", "#")
                .number(),
            "create table task (person integer references person on delete cascade on update cascade, id integer, n integer, primary key (person, id))");
    var tag =
        schema.add(
            new Table("tag", "id")
                .fixed("id", "#")
                .fixed("code", "(select code from team where id = #)"),
            "create table tag (id integer primary key, code integer references team (code))");
    schema.obey(
        Exclusion.unique(team, "code"),
        new ForeignKey(person, "team", team, "id", true, true),
        new ForeignKey(person, "boss", person, "id", true, true),
        new ForeignKey(task, "person", person, "id", true, true),
        new ForeignKey(team, "lead", person, "id", false, false),
        new ForeignKey(tag, "code", team, "code", false, false));
    schema.run(
        swap("team", "id", "99"),
        "update team set lead = (select id from person where id = #) where id = #",
        "delete from team where id = #",
        "delete from person where id = #",
        "insert into team (id, code) values (@, #);; insert into person (id, team) values (#, @)");
  }

  static void unique(Schema schema) {
    var seat =
        schema.add(
            new Table("seat", "id")
                .fixed("id", "#")
                .fixed("place", "#")
                .fixed("mail", "nullif('m#', 'm1')")
                .note(),
            "create table seat (id integer primary key, place integer not null unique, mail text unique, note varchar(10))");
    schema.obey(Exclusion.unique(seat, "place"), Exclusion.unique(seat, "mail"));
    schema.run(
        swap("seat", "place", "99"),
        swap("seat", "mail", "'spare'"),
        "update seat set place = place + 100;; update seat set place = place - 99",
        "update seat set place = place + 100;; update seat set place = place - 101");
  }

  static void exclusion(Schema schema) {
    var booking =
        schema.add(
            new Table("booking", "id")
                .fixed("id", "#")
                .fixed("during", "int4range(2 * @, 2 * @ + 1 + # / 3)")
                .note(),
            "create table booking (id integer primary key, during int4range not null, note varchar(10), exclude using gist (during with &&))");
    schema.obey(Exclusion.overlap(booking, "during"));
    var shift =
        """
        do $$ declare each booking; begin for each in select * from booking order by during %s loop \
        update booking set during = int4range(lower(during) %2$s, upper(during) %2$s) where id = each.id; \
        end loop; end $$\
        """;
    schema.run(
        swap("booking", "during", "'[98,99)'"),
        shift.formatted("asc", "- 2"),
        shift.formatted("desc", "+ 2"));
  }

  static void generated(Schema schema) {
    var box =
        schema.add(
            new Table("box", "id")
                .fixed("id", "#")
                .fixed("w", "#")
                .fixed("h", "#")
                .with("girth", Role.GENERATED, null)
                .note(),
            "create table box (id integer primary key, w integer not null, h integer not null, girth integer generated always as (w + h) stored unique, note varchar(10))");
    schema.obey(
        new RowRules.Generated(box, "girth", row -> row.number("w") + row.number("h")),
        Exclusion.unique(box, "girth").generatedFrom("w", "h"));
    schema.run(
        "update box set w = h, h = w where id <= #",
        "update box set w = w + 100;; update box set w = w - 99",
        "update box set w = w + 100 where id in (1, 2);; update box set w = (select sum(girth - 100) from box where id in (1, 2)) - (girth - 100) - h where id in (1, 2)");
  }

  static void keyless(Schema schema) {
    schema.add(
        new Table("tally").fixed("id", "#").note().number(),
        "create table tally (id integer, note varchar(10), n integer)");
    schema.run(
        "insert into tally select * from tally where id = # limit 1",
        "insert into tally (id) values (@), (@)",
        "delete from tally where ctid = (select min(ctid) from tally where id = #)",
        "update tally set id = # where ctid = (select min(ctid) from tally where id = #)");
  }

  static void partitions(Schema schema) {
    partition(
        schema,
        new Table("event", "id", Table.ZONE),
        "create table event (id integer, zone integer, note varchar(10), primary key (id, zone)) partition by list (zone)");
    partition(
        schema,
        new Table("trace"),
        "create table trace (id integer, zone integer, note varchar(10)) partition by list (zone)");
  }

  private static void partition(Schema schema, Table table, String definition) {
    schema.add(
        table.fixed("id", "#").partitioned().note(),
        definition,
        "create table %s_1 partition of %1$s for values in (1, 2)".formatted(table),
        "create table %s_3 partition of %1$s for values in (3)".formatted(table));
    schema.obey(
        new RowRules.Check(
            table, "no partition", List.of(), row -> table.zones.contains(row.number(Table.ZONE))));
    for (var template :
        List.of(
            "update %s set zone = 3 where id = #",
            "update %s set zone = 4 - zone, id = # where id = #",
            "delete from %s where id = @ and zone < 3;; insert into %1$s (id, zone) values (@, 3)",
            "delete from %s where id = # and zone = 3;; insert into %1$s (id, zone) values (#, 1)")) {
      schema.run(template.formatted(table));
    }
  }
}
