@import dev.hindsight.console.*
@param Frame frame
@param SettingsPage page
!{var query = frame.query(); var isOwn = query.has("table") || query.has("schema"); var minutes = page.minutesOf(query); long unit = minutes % 1440 == 0 ? 1440 : minutes % 60 == 0 ? 60 : 1;}
@template.part.layout(frame = frame, title = "Settings", section = "Settings", body = @`
  <header class="title"><div><h1>Settings</h1><p class="dim">What is captured, and for how long it is kept</p></div></header>
  @template.part.notes(page.news().done(), "success")
  @template.part.notes(lines = page.news().warnings())
  @if(!page.isOwner())<p class="note warning">Only the database's owner or an administrator can change these.</p>@endif
  <section class="card">
    <header><h2>Captured tables</h2></header>
    @if(page.inventory().tables().isEmpty())
      @template.part.empty("No table is captured that your role may know of", "History starts when a table is enabled.")
    @else
      <div class="scroll"><table>
        <thead><tr><th>Table</th><th>Instance</th><th class="number">History</th><th>Kept for</th><th></th></tr></thead>
        <tbody>
        @for(var table : page.inventory().tables())
          <tr>
            <td>${table.table()}</td><td class="dim">${table.instance()}</td><td class="number">${Words.bytes(table.bytes())}</td>
            <td>
              ${table.retentionMinutes() == 0 ? "No limit" : Words.period(60 * table.retentionMinutes())}
              <small>set for the ${page.retentionSources().getOrDefault(table.instance(), "database")}</small>
            </td>
            <td class="links">
              @if(page.isOwner())
                <a href="${Query.to("/settings").with("table", table.table()).toString()}#retention">Retention…</a>
                <a data-row href="${Query.to("/settings/disable").with("table", table.instance()).toString()}">Disable…</a>
              @endif
            </td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    @endif
  </section>
  @if(page.isOwner())
    <div class="pair">
      <form class="card stack" id="enable" method="post" action="/settings/enable">
        <input type="hidden" name="csrf" value="${frame.csrf()}">
        <h2>Enable a table</h2>
        <p class="dim">It is locked for a moment, and its updates and deletes then log whole rows.</p>
        <label>Table <input name="table" list="candidates" placeholder="schema.table" required autocomplete="off"></label>
        <datalist id="candidates">@for(var name : page.candidates())<option value="${name}"></option>@endfor</datalist>
        <label>Columns to keep out of history <input name="exclude" placeholder="password_hash, token"></label>
        <label class="check"><input type="checkbox" name="users"> Record the database user of each write</label>
        <div class="actions"><button class="primary">Enable</button></div>
      </form>
      <form class="card stack" id="retention" action="/settings/retention" autocomplete="off">
        @template.part.hidden(query.carry("/settings", "table", "schema"))
        <h2>Retention${query.has("table") ? " of " + query.text("table") : isOwn ? " of schema " + query.text("schema") : ""}</h2>
        @if(minutes == 0)
          <p class="dim">There is no cleanup job. Enabling the first table creates it.</p>
        @else
          <p class="dim">Changes are kept for ${Words.period(60 * minutes)}${query.has("table") ? "" : ", unless a table has a retention of its own"}. Older ones cannot be read or undone.</p>
          <fieldset class="filter">
            <legend>Keep history for</legend>
            <input name="amount" type="number" min="1" value="${minutes / unit}" required aria-label="Amount">
            <select name="unit" aria-label="Unit">
              <option value="minutes" selected="${unit == 1}">minutes</option>
              <option value="hours" selected="${unit == 60}">hours</option>
              <option value="days" selected="${unit == 1440}">days</option>
            </select>
          </fieldset>
          <div class="actions">
            <button>Change…</button>
            @if(isOwn)<button name="usual" value="on" formnovalidate>As long as the others…</button><a class="button" href="/settings">Cancel</a>@endif
          </div>
        @endif
      </form>
    </div>
    @template.part.rules(frame, page)
  @endif
`)
