@import dev.hindsight.console.*
@param Frame frame
@param SettingsPage page
!{var edited = page.rule(frame.query().text("rule"));}
<section class="card" id="rules">
  <header><h2>Schema rules</h2></header>
  @if(page.rules().isEmpty())
    <p class="dim">There is none, so a new table is captured only once it is enabled.</p>
  @else
    <div class="scroll"><table>
      <thead><tr><th>Schema</th><th>Tables left out</th><th>Columns left out</th><th>Users</th><th>Kept for</th><th></th></tr></thead>
      <tbody>
      @for(var rule : page.rules())
        <tr>
          <td>${rule.name()}</td>
          <td><bdi>${rule.excludedTables()}</bdi>@if(!rule.disabledTables().isEmpty()) <bdi class="dim">disabled: ${rule.disabledTables()}</bdi>@endif</td>
          <td><bdi>${rule.excludedColumns()}</bdi></td>
          <td>${rule.recordsUsers() ? "Recorded" : "Not recorded"}</td>
          <td>${rule.retentionMinutes() == 0 ? "As the database" : Words.period(60 * rule.retentionMinutes())}</td>
          <td class="links">
            <a href="${Query.to("/settings").with("rule", rule.name()).toString()}#rule">Change…</a>
            <a href="${Query.to("/settings").with("schema", rule.name()).toString()}#retention">Retention…</a>
            <a href="${Query.to("/settings/end-rule").with("schema", rule.name()).toString()}">End…</a>
          </td>
        </tr>
      @endfor
      </tbody>
    </table></div>
    @template.part.notes(lines = page.uncaptured())
  @endif
</section>
<form class="card stack" id="rule" method="post" action="/settings/rule" autocomplete="off">
  <input type="hidden" name="csrf" value="${frame.csrf()}">
  @if(edited != null)
    <input type="hidden" name="shown-skip" value="${edited.excludedTables()}">
    <input type="hidden" name="shown-exclude" value="${edited.excludedColumns()}">
    @if(edited.recordsUsers())<input type="hidden" name="shown-users" value="on">@endif
  @endif
  <h2>${edited == null ? "Capture a whole schema" : "Change the rule for " + edited.name()}</h2>
  <p class="dim">Its tables are enabled now, and each new one as it is created.</p>
  <div class="bar">
    <label>Schema <input name="schema" value="${edited == null ? "" : edited.name()}" placeholder="public" required readonly="${edited != null}"></label>
    <label class="grow">Tables to leave out <input name="skip" value="${edited == null ? "" : edited.excludedTables()}" placeholder="tmp_*, sessions"></label>
    <label class="grow">Columns to keep out of history <input name="exclude" value="${edited == null ? "" : edited.excludedColumns()}" placeholder="password_hash, token"></label>
  </div>
  <label class="check"><input type="checkbox" name="users" checked="${edited != null && edited.recordsUsers()}"> Record the database user of each write</label>
  <div class="actions">
    <button class="primary">${edited == null ? "Capture the schema" : "Change the rule"}</button>
    @if(edited != null)<a class="button" href="/settings">Cancel</a>@endif
  </div>
</form>
