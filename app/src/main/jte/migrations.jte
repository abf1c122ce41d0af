@import dev.hindsight.console.*
@param Frame frame
@param MigrationsPage page
@template.part.layout(frame = frame, title = "Migrations", section = "Migrations", body = @`
  <header class="title"><div><h1>Migrations</h1><p class="dim">The DDL that altered captured tables, newest first. An undo leaves it in place, except that a drop can be undone.</p></div></header>
  <section class="card">
    <form class="bar" action="/migrations" autocomplete="off">
      @template.part.tables(instances = page.instances(), chosen = page.chosen())
      <button class="primary">Filter</button>
    </form>
    @if(page.migrations().isEmpty())
      @template.part.empty("No migrations", "Statements such as ALTER TABLE show here once they have touched a captured table.")
    @else
      <div class="scroll"><table>
        <thead><tr><th>Committed</th><th>Tables</th><th>Statements</th></tr></thead>
        <tbody>
        @for(var migration : page.migrations())
          <tr>
            <td class="time"><a data-row href="/transaction?lsn=${migration.lsn().toString()}">@template.part.time(frame, migration.time())</a></td>
            <td>${migration.tables()}</td>
            <td>@for(var statement : migration.statements())<pre>${Words.cut(statement, 4000)}</pre>@endfor</td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    @endif
    @template.part.pager(query = frame.query(), key = "before", next = page.older())
  </section>
`)
