package dev.hindsight.oracle;

import static dev.hindsight.oracle.ConstrainedTables.any;

import dev.hindsight.oracle.Column.Role;

/** The families with triggers. Some hide what they write from a reader of their source. */
final class TriggeredTables {
  private static final String NOW = "now() at time zone 'UTC'";

  private TriggeredTables() {}

  private static void trigger(Schema schema, String name, String events, String body) {
    schema.definitions.add(
        "create function %s() returns trigger language plpgsql as $$ begin %s end $$"
            .formatted(name, body));
    schema.definitions.add(
        "create trigger %s %s for each row execute function %1$s()".formatted(name, events));
  }

  static void stamps(Schema schema) {
    schema.add(
        new Table("doc", "id")
            .fixed("id", "#")
            .with("updated_at", Role.STAMP, null)
            .with("version", Role.STAMP, null)
            .note()
            .number(),
        "create table doc (id integer primary key, updated_at timestamp not null default '2000-01-01', version integer not null default 1, note varchar(10), n integer)");
    trigger(
        schema,
        "stamp_doc",
        "before update on doc",
        "/* new.note := 'x'; delete from page; */ new.updated_at := %s; new.version := old.version + 1; return new;"
            .formatted(NOW));
    schema.add(
        new Table("page", "id").fixed("id", "#").with("updated_at", Role.INSERT_STAMP, null).note(),
        "create table page (id integer primary key, updated_at timestamp, note varchar(10))");
    trigger(
        schema,
        "stamp_page",
        "before insert or update on page",
        "execute 'select $1' into new.updated_at using %s; return new;".formatted(NOW));
  }

  /** A total to which each change of a line is added. */
  static void totals(Schema schema) {
    summed(schema, "cart", "line");
    trigger(
        schema,
        "add_up",
        "after insert or update of cart, amount or delete on line",
        "update cart set total = total - old.amount where id = old.cart; update cart set total = total + new.amount where id = new.cart; return null;");
  }

  /** A total that is counted anew, by dynamic SQL. */
  static void recounts(Schema schema) {
    summed(schema, "shelf", "book");
    trigger(
        schema,
        "recount",
        "after insert or update or delete on book",
        "execute format('update %I set %I = (select coalesce(sum(amount), 0) from book where shelf = shelf.id) where id in ($1, $2)', 'she' || 'lf', 'tot' || 'al') using old.shelf, new.shelf; return null;");
  }

  private static void summed(Schema schema, String wholeName, String partName) {
    var whole =
        schema.add(
            new Table(wholeName, "id").fixed("id", "#").with("total", Role.TOTAL, null).note(),
            "create table %s (id integer primary key, total integer not null default 0, note varchar(10))"
                .formatted(wholeName));
    var part =
        schema.add(
            new Table(partName, "id")
                .fixed("id", "#")
                .fixed(wholeName, any(wholeName, "id"))
                .fixed("amount", "#")
                .note(),
            "create table %s (id integer primary key, %s integer not null references %2$s on delete cascade, amount integer not null, note varchar(10))"
                .formatted(partName, wholeName));
    schema.obey(
        new ForeignKey(part, wholeName, whole, "id", true, false),
        new TriggerRules.Total(whole, part));
    schema.run(
        "update %s set amount = amount + # where id <= #".formatted(part),
        "insert into %s (id) values (@);; insert into %s (id, %1$s, amount) values (# + 2, @, #)"
            .formatted(whole, part));
  }

  static void transforms(Schema schema) {
    var hash = "new.pw := left(md5(new.pw), 6);";
    schema.add(
        new Table("account", "id")
            .fixed("id", "#")
            .fixed("created_at", null)
            .fixed("pw", "'p#'")
            .note(),
        "create table account (id integer primary key, created_at timestamp, pw text not null, note varchar(10))");
    trigger(
        schema,
        "welcome",
        "before insert on account",
        "new.created_at := %s; %s return new;".formatted(NOW, hash));
    var login =
        schema.add(
            new Table("login", "id").fixed("id", "#").fixed("pw", "'p#'").note(),
            "create table login (id integer primary key, pw text not null, note varchar(10))");
    trigger(
        schema,
        "hash",
        "before insert or update on login",
        "if new.pw is distinct from old.pw then %s end if; return new;".formatted(hash));
    schema.obey(new TriggerRules.Unwritable(login, "pw"));
  }

  /** A cascade that no foreign key declares. */
  static void sweeps(Schema schema) {
    var post =
        schema.add(
            new Table("post", "id").fixed("id", "#").note(),
            "create table post (id integer primary key, note varchar(10))");
    var remark =
        schema.add(
            new Table("remark", "id").fixed("id", "#").fixed("post", any("post", "id")).note(),
            "create table remark (id integer primary key, post integer not null, note varchar(10))");
    trigger(
        schema,
        "sweep",
        "after delete on post",
        "execute format('delete from %I where post = $1', 'rem' || 'ark') using old.id; return null;");
    schema.obey(new TriggerRules.Sweep(post, remark));
    schema.run(
        "insert into post (id) values (# + 2)",
        "insert into post (id) values (@);; insert into remark (id, post) values (# + 2, @)",
        "insert into remark (id, post) select # + 2, max(id) from post");
  }
}
