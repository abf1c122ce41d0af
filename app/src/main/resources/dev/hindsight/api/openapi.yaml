openapi: 3.1.0
info:
  title: Hindsight
  version: "1"
  license: {name: Apache-2.0, identifier: Apache-2.0}
  description: |
    History, undo, rewind and redo for one PostgreSQL database, with the rights of the caller's own role.

    A column's value is returned as PostgreSQL's text for it, or null. It can be sent as a string, a
    number or a boolean, and a number keeps every digit. An unknown parameter or field is refused, and
    so is one that is null, blank or an empty list. Answers may gain fields within version 1.
servers:
  - url: /api/v1
security:
  - role: []

paths:
  /transactions:
    get:
      operationId: listTransactions
      summary: Transactions, newest first
      parameters:
        - name: table
          in: query
          description: Only those that changed any of these tables, written as in SQL. Repeatable.
          schema: {type: array, items: {type: string}}
        - {name: from, in: query, description: Only those after this moment., schema: {$ref: "#/components/schemas/Moment"}}
        - {name: to, in: query, description: Up to and including this moment., schema: {$ref: "#/components/schemas/Moment"}}
        - {name: actor, in: query, description: A claimed actor or a recorded user., schema: {type: string}}
        - {name: min_rows, in: query, description: Only those that changed at least so many rows., schema: {type: integer, format: int64, minimum: 0}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of them.
          content: {application/json: {schema: {$ref: "#/components/schemas/TransactionPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /transactions/{lsn}:
    get:
      operationId: getTransaction
      summary: One transaction
      parameters:
        - $ref: "#/components/parameters/lsn"
      responses:
        "200":
          description: The transaction, as far as the role may read its tables.
          content: {application/json: {schema: {$ref: "#/components/schemas/Transaction"}}}
        default: {$ref: "#/components/responses/Problem"}

  /transactions/{lsn}/changes:
    get:
      operationId: listChanges
      summary: The rows that one transaction changed, table by table
      parameters:
        - $ref: "#/components/parameters/lsn"
        - {name: table, in: query, description: Only this table. "where" needs it., schema: {type: string}}
        - $ref: "#/components/parameters/capture_instance"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of the changes whose old or new row meets the filters.
          content: {application/json: {schema: {$ref: "#/components/schemas/ChangePage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /history:
    get:
      operationId: getHistory
      summary: What happened to the row that has a key, newest first
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/capture_instance"
        - name: key
          in: query
          required: true
          description: A value for each column of the key.
          content:
            application/json:
              schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Value"}}
              example: {id: 7}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of its changes, also under the keys that it had before and after.
          content: {application/json: {schema: {$ref: "#/components/schemas/HistoryPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /history/search:
    get:
      operationId: searchHistory
      summary: The rows of which any version meets the filters, also deleted ones
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/capture_instance"
        - name: where
          in: query
          required: true
          content: {application/json: {schema: {$ref: "#/components/schemas/Filters"}}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of them.
          content: {application/json: {schema: {$ref: "#/components/schemas/SearchPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /as-of:
    get:
      operationId: getAsOf
      summary: A table's rows as they were, in the order of their key
      parameters:
        - $ref: "#/components/parameters/table"
        - $ref: "#/components/parameters/capture_instance"
        - {name: at, in: query, required: true, schema: {$ref: "#/components/schemas/Moment"}}
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of them. A column that is unknown for the moment is left out, with a warning.
          content: {application/json: {schema: {$ref: "#/components/schemas/AsOfPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /journal:
    get:
      operationId: listJournal
      summary: The undos, rewinds and redos that were applied, newest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page of the entries of which the role may read all tables.
          content: {application/json: {schema: {$ref: "#/components/schemas/JournalPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /undo/preview:
    post:
      operationId: previewUndo
      summary: What reversing some changes would do
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Undo"}}}
      responses:
        "200": {$ref: "#/components/responses/Preview"}
        default: {$ref: "#/components/responses/Problem"}

  /undo/apply:
    post:
      operationId: applyUndo
      summary: Applies a previewed undo, once
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: "#/components/schemas/Undo"}, {$ref: "#/components/schemas/Previewed"}]}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Problem"}

  /rewind/preview:
    post:
      operationId: previewRewind
      summary: What putting rows back as they were at a moment would do
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Rewind"}}}
      responses:
        "200": {$ref: "#/components/responses/Preview"}
        default: {$ref: "#/components/responses/Problem"}

  /rewind/apply:
    post:
      operationId: applyRewind
      summary: Applies a previewed rewind, once
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: "#/components/schemas/Rewind"}, {$ref: "#/components/schemas/Previewed"}]}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Problem"}

  /redo/preview:
    post:
      operationId: previewRedo
      summary: What taking back an entry of the journal would do
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Redo"}}}
      responses:
        "200": {$ref: "#/components/responses/Preview"}
        default: {$ref: "#/components/responses/Problem"}

  /redo/apply:
    post:
      operationId: applyRedo
      summary: Applies a previewed redo, once
      requestBody:
        required: true
        content:
          application/json:
            schema: {allOf: [{$ref: "#/components/schemas/Redo"}, {$ref: "#/components/schemas/Previewed"}]}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Problem"}

  /openapi.yaml:
    get:
      operationId: getDescription
      summary: This description
      security: []
      responses:
        "200":
          description: It needs no password.
          content: {application/yaml: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    role: {type: http, scheme: basic, description: A PostgreSQL role and its password.}

  parameters:
    lsn: {name: lsn, in: path, required: true, schema: {$ref: "#/components/schemas/Lsn"}}
    table: {name: table, in: query, required: true, description: Written as in SQL., schema: {type: string}}
    capture_instance: {name: capture_instance, in: query, description: Needed if the table has two., schema: {type: string}}
    where:
      name: where
      in: query
      content: {application/json: {schema: {$ref: "#/components/schemas/Filters"}}}
    limit:
      name: limit
      in: query
      description: The most items on a page. One with very long values has fewer.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 50}
    cursor:
      name: cursor
      in: query
      description: The "next" of the page before. Keep the other parameters as they were.
      schema: {type: string}

  responses:
    Preview:
      description: The plan, also if it is blocked. Nothing was changed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}
    Outcome:
      description: It has been applied, by this request or by an earlier one of this role with the same "plan".
      content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}
    Problem:
      description: |
        400 for a malformed request, 401 for a wrong password, 403 for missing rights or a request from
        another site, 404 for an unknown table or transaction, 409 for a stale plan or conflicts, 413 for
        a body over 256 KiB, 415 for one that is not declared as JSON, 422 for what cannot be answered or
        undone exactly, 429 at a limit, and 503 if the database or capture is unavailable or rows are locked.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Lsn: {type: string, pattern: "^0x[0-9a-fA-F]{20}$", description: The place of a commit.}
    Moment: {type: string, description: 'An LSN, "now", a span such as "10m ago", or a time, which is in UTC unless it names a zone.'}
    Time: {type: string, format: date-time}
    Count: {type: integer, format: int64, minimum: 0}
    Id: {type: [integer, string], pattern: "^[0-9]+$", description: A whole number or its text.}
    Text: {type: [string, "null"]}
    Texts: {type: array, items: {type: string}}
    Names: {type: array, minItems: 1, items: {type: string}, description: Written as in SQL.}
    Value: {type: [string, number, boolean], description: Read as the column's type.}
    Row: {type: [object, "null"], additionalProperties: {$ref: "#/components/schemas/Text"}}
    Kind: {type: string, enum: [insert, update, delete]}
    Next: {type: [string, "null"], description: The cursor of the next page. Null on the last.}

    Filters:
      type: array
      minItems: 1
      description: All of them have to hold.
      items:
        type: object
        required: [column]
        properties:
          column: {type: string, description: As the rows of the API's answers name it.}
          op:
            type: string
            enum: [eq, ne, lt, le, gt, ge, contains, "null", not_null]
            default: eq
            description: '"ne" also holds for NULL, and "contains" ignores letter case. The last two take no value.'
          value: {$ref: "#/components/schemas/Value"}

    Undo:
      description: Give "lsns" or "xids", or else "from".
      allOf:
        - type: object
          properties:
            lsns: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Lsn"}}
            xids: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Id"}}
            from: {$ref: "#/components/schemas/Moment", description: The transactions after this moment.}
            to: {$ref: "#/components/schemas/Moment", description: Up to and including this one. The default is now.}
            actor: {type: string, description: Only those of a claimed actor or a recorded user.}
            columns: {$ref: "#/components/schemas/Names", description: Only these columns of updates.}
            only: {$ref: "#/components/schemas/Kind"}
            when:
              type: object
              description: Only the changes whose old and new rows meet these. An insert has no old row, and a delete no new one.
              properties:
                old: {$ref: "#/components/schemas/Filters"}
                new: {$ref: "#/components/schemas/Filters"}
        - $ref: "#/components/schemas/Options"
    Rewind:
      description: Give "to" or "before_xid", and "tables" or "schemas".
      allOf:
        - type: object
          properties:
            to: {$ref: "#/components/schemas/Moment", description: A commit at that moment stays.}
            before_xid: {$ref: "#/components/schemas/Id"}
        - $ref: "#/components/schemas/Options"
    Redo:
      allOf:
        - type: object
          required: [undo_id]
          properties:
            undo_id: {$ref: "#/components/schemas/Id"}
        - $ref: "#/components/schemas/Options"
    Options:
      type: object
      properties:
        tables: {$ref: "#/components/schemas/Names"}
        schemas: {$ref: "#/components/schemas/Names", description: Each names all of its captured tables.}
        where: {$ref: "#/components/schemas/Filters", description: Only rows that met these before or after a change.}
        with_children: {type: boolean, default: false, description: Also the rows that refer or referred to those.}
        on_conflict: {type: string, enum: [abort, skip, overwrite, cascade], default: abort}
        ignore: {$ref: "#/components/schemas/Names", description: Tables and columns that are neither compared nor written.}
        set:
          type: object
          description: For a column, what to write where history lacks its old value.
          additionalProperties: {type: [string, number, boolean, "null"]}
        set_default: {$ref: "#/components/schemas/Names", description: The columns that get their default there.}
    Previewed:
      type: object
      required: [plan]
      properties:
        plan: {type: string, description: From the "apply" of a preview. It holds the plan's hash and is valid only with the rest of that body.}

    TransactionPage:
      type: object
      required: [items, next, warnings]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Transaction"}}
        next: {$ref: "#/components/schemas/Next"}
        warnings: {$ref: "#/components/schemas/Texts"}
    Transaction:
      type: object
      required: [lsn, time, xid, who, details, rows, tables, events]
      properties:
        lsn: {$ref: "#/components/schemas/Lsn"}
        time: {$ref: "#/components/schemas/Time"}
        xid: {type: string}
        who: {type: string, description: Empty if nobody was recorded.}
        details: {description: The JSON that the application gave cdc.set_context. Otherwise null.}
        rows: {$ref: "#/components/schemas/Count"}
        tables: {type: array, items: {$ref: "#/components/schemas/TableCounts"}}
        events: {$ref: "#/components/schemas/Texts", description: "Its migrations, breaks, undos and erasures."}
        warnings: {$ref: "#/components/schemas/Texts", description: Only where it is the whole answer.}
    TableCounts:
      type: object
      required: [table, inserts, updates, deletes]
      properties:
        table: {type: string}
        inserts: {$ref: "#/components/schemas/Count"}
        updates: {$ref: "#/components/schemas/Count"}
        deletes: {$ref: "#/components/schemas/Count"}
        capture_instance: {type: string, description: Only in a transaction.}
        rows: {$ref: "#/components/schemas/Texts", description: The first few. Only in "overreach".}

    ChangePage:
      type: object
      required: [items, next, warnings]
      properties:
        items:
          type: array
          items:
            type: object
            required: [table, capture_instance, kind, old, new, changed, is_forgotten]
            properties:
              table: {type: string}
              capture_instance: {type: string}
              kind: {$ref: "#/components/schemas/Kind"}
              old: {$ref: "#/components/schemas/Row"}
              new: {$ref: "#/components/schemas/Row"}
              changed: {$ref: "#/components/schemas/Texts", description: The columns that an update changed.}
              is_forgotten: {type: boolean, description: Whether it only marks a row whose history was erased.}
        next: {$ref: "#/components/schemas/Next"}
        warnings: {$ref: "#/components/schemas/Texts"}

    HistoryPage:
      type: object
      required: [items, next, warnings]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/RowChange"}}
        next: {$ref: "#/components/schemas/Next"}
        warnings: {$ref: "#/components/schemas/Texts"}
    SearchPage:
      type: object
      required: [items, next, warnings]
      properties:
        items:
          type: array
          items:
            type: object
            required: [key, label, exists, note, changes, older]
            properties:
              key: {type: object, additionalProperties: {type: string}, description: Its last one. Empty if the table has none.}
              label: {type: string, description: That key for people or else its last values.}
              exists: {type: boolean, description: Whether the table has it now.}
              note: {$ref: "#/components/schemas/Text", description: Why its changes may be incomplete.}
              changes: {type: array, items: {$ref: "#/components/schemas/RowChange"}, description: The ten newest.}
              older: {$ref: "#/components/schemas/Text", description: If it has more then this is their cursor for /history with its key.}
        next: {$ref: "#/components/schemas/Next"}
        warnings: {$ref: "#/components/schemas/Texts"}
    RowChange:
      type: object
      required: [lsn, time, xid, who, kind, note, cells]
      properties:
        lsn: {$ref: "#/components/schemas/Lsn"}
        time: {$ref: "#/components/schemas/Time"}
        xid: {type: string}
        who: {type: string}
        kind: {$ref: "#/components/schemas/Kind"}
        note: {$ref: "#/components/schemas/Text", description: Why it may be another row's.}
        cells:
          type: array
          items:
            type: object
            required: [column, old, new]
            properties:
              column: {type: string}
              old: {$ref: "#/components/schemas/Text"}
              new: {$ref: "#/components/schemas/Text"}

    AsOfPage:
      type: object
      required: [items, next, at, lsn, key, warnings]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Row"}}
        next: {$ref: "#/components/schemas/Next"}
        at: {$ref: "#/components/schemas/Moment", description: What "at" was taken to mean. It is the same on all pages.}
        lsn: {$ref: "#/components/schemas/Lsn", description: The last commit that the rows include. A consumer that loads them acknowledges it.}
        key: {$ref: "#/components/schemas/Texts"}
        warnings: {$ref: "#/components/schemas/Texts"}

    JournalPage:
      type: object
      required: [items, next, warnings]
      properties:
        items:
          type: array
          items:
            type: object
            required: [undo_id, action, time, who, lsn, summary, is_partial, tables, command, reverses, reversed_by, is_reversed_in_part, reversed_part, is_captured]
            properties:
              undo_id: {type: integer, format: int64}
              action: {type: string, enum: [undo, rewind, redo]}
              time: {$ref: "#/components/schemas/Time"}
              who: {type: string}
              lsn: {$ref: "#/components/schemas/Text", description: Null until capture has reached it.}
              summary: {type: string, description: What it did in words.}
              is_partial: {type: [boolean, "null"], description: Whether it left changes of its transactions standing. Null if that is not known.}
              tables: {type: array, items: {$ref: "#/components/schemas/TableCounts"}}
              command: {type: string, description: The same request in the words of the command line.}
              reverses: {type: [integer, "null"], format: int64}
              reversed_by: {type: [integer, "null"], format: int64}
              is_reversed_in_part: {type: boolean, description: Whether that entry was partial.}
              reversed_part: {type: [string, "null"], description: 'If so, how much has been taken back, such as "1 of 10 rows".'}
              is_captured: {type: boolean, description: Whether any of its tables is still captured. If none is then it cannot be redone.}
        next: {$ref: "#/components/schemas/Next"}
        warnings: {$ref: "#/components/schemas/Texts"}

    Preview:
      type: object
      description: The counts are whole. The lists of transactions, rows and conflicts are the first few.
      required: [is_blocked, is_empty, overreach, transaction_count, transactions, structure, tables, conflict_count,
                 conflicts, advice, triggers, ddl, missing_grants, warnings, apply]
      properties:
        is_blocked: {type: boolean, description: Whether conflicts or missing rights keep it from being applied.}
        is_empty: {type: boolean, description: Whether there is nothing to do.}
        overreach:
          type: array
          description: What a cascade writes beyond the filters and the named tables. Show it first.
          items: {$ref: "#/components/schemas/TableCounts"}
        transaction_count: {$ref: "#/components/schemas/Count"}
        transactions: {type: array, items: {$ref: "#/components/schemas/TransactionInWords"}}
        structure: {type: array, items: {$ref: "#/components/schemas/Step"}}
        tables: {type: array, items: {$ref: "#/components/schemas/PlannedTable"}}
        conflict_count: {$ref: "#/components/schemas/Count", description: The rows that block it or else are skipped or overwritten.}
        conflicts:
          type: array
          items:
            type: object
            required: [table, row, reason, causes]
            properties:
              table: {type: string}
              row: {type: string}
              reason: {type: string}
              causes: {type: array, items: {$ref: "#/components/schemas/TransactionInWords"}}
        advice:
          type: array
          description: The ways past the conflicts.
          items:
            type: object
            required: [effect, is_tried, request, command]
            properties:
              effect: {type: string}
              is_tried: {type: boolean, description: Whether its own preview has passed.}
              request: {type: [object, "null"], description: The body to preview instead. Null if only the command can do it.}
              command: {type: string}
        triggers: {$ref: "#/components/schemas/Texts", description: Those that the writes will fire.}
        ddl: {$ref: "#/components/schemas/Texts", description: The migrations since. They stay.}
        missing_grants: {$ref: "#/components/schemas/Texts", description: The statements that would let the role apply it.}
        warnings: {$ref: "#/components/schemas/Texts"}
        apply: {type: [object, "null"], description: "The body that applies it: the request with its moments fixed, and a plan. Null if it is blocked."}
    PlannedTable:
      type: object
      required: [table, inserts, updates, deletes, samples, entered, left, crossed, unmatched]
      properties:
        table: {type: string}
        inserts: {$ref: "#/components/schemas/Count"}
        updates: {$ref: "#/components/schemas/Count"}
        deletes: {$ref: "#/components/schemas/Count"}
        samples:
          type: array
          items:
            type: object
            required: [row, action, cells]
            properties:
              row: {type: string}
              action: {$ref: "#/components/schemas/Kind"}
              cells:
                type: array
                description: For people. Values are cut at 200 characters, and one that is not known is described.
                items:
                  type: object
                  required: [column, now, restored]
                  properties:
                    column: {type: string}
                    now: {$ref: "#/components/schemas/Text"}
                    restored: {$ref: "#/components/schemas/Text"}
        entered: {$ref: "#/components/schemas/Count", description: The rows that came to meet "where" through an update.}
        left: {$ref: "#/components/schemas/Count", description: Those that ceased to.}
        crossed: {$ref: "#/components/schemas/Texts", description: The first few of both.}
        unmatched:
          $ref: "#/components/schemas/Count"
          description: The changes that go along with their rows and do not meet "where". Leave them with "columns", "only" or "when".
    TransactionInWords:
      type: object
      required: [lsn, time, xid, who, what, is_undo]
      properties:
        lsn: {$ref: "#/components/schemas/Lsn"}
        time: {$ref: "#/components/schemas/Time"}
        xid: {type: string}
        who: {type: string}
        what: {type: string}
        is_undo: {type: boolean}
    Step:
      type: object
      description: A table or a column that comes back or is dropped again.
      required: [action, object, parts]
      properties:
        action: {type: string, enum: [create, drop]}
        object: {type: string}
        parts: {$ref: "#/components/schemas/Texts"}

    Outcome:
      type: object
      required: [undo_id, structure, tables, conflict_count, rewritten, lost_columns]
      properties:
        undo_id: {type: [integer, "null"], format: int64, description: Its entry in the journal. Null if there was nothing to do.}
        structure: {type: array, items: {$ref: "#/components/schemas/Step"}}
        tables: {type: array, items: {$ref: "#/components/schemas/TableCounts"}}
        conflict_count: {$ref: "#/components/schemas/Count", description: The rows that were skipped or overwritten.}
        rewritten:
          type: array
          description: Where triggers wrote values of their own. With no column they wrote whole rows.
          items:
            type: object
            required: [table, column, rows]
            properties:
              table: {type: string}
              column: {$ref: "#/components/schemas/Text"}
              rows: {$ref: "#/components/schemas/Count"}
        lost_columns: {$ref: "#/components/schemas/Texts", description: The uncaptured columns for which a redo needs "set".}

    Problem:
      type: object
      required: [title, status, detail, sqlstate, hint, remedy]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        sqlstate: {type: string, pattern: "^[0-9A-Z]{5}$", description: The code to branch on.}
        hint: {$ref: "#/components/schemas/Text", description: What to do.}
        remedy: {$ref: "#/components/schemas/Text", description: A name for the hint's last step such as "supply_value".}
        preview: {$ref: "#/components/schemas/Preview", description: Only with HS401. It shows the conflicts.}
