@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param Plan plan
@param OnConflict mode
@if(plan.conflictCount() > 0)
  <section class="card" id="conflicts">
    <header><h2>${Words.count(plan.conflictCount(), "row")} in conflict${plan.isBlocked() ? "" : mode == OnConflict.SKIP ? ", skipped" : ", overwritten"}</h2></header>
    <div class="scroll"><table>
      <thead><tr><th>Row</th><th>Why</th><th>Changed by</th></tr></thead>
      <tbody>
      @for(var conflict : plan.conflicts())
        <tr>
          <td>${conflict.table()}<br><code>${conflict.row()}</code></td>
          <td><bdi>${conflict.reason()}</bdi></td>
          <td>@for(var cause : conflict.causes())<div><a href="/transaction?lsn=${cause.lsn()}">xid ${cause.xid()}</a> <bdi class="dim">${cause.who()}</bdi></div>@endfor</td>
        </tr>
      @endfor
      </tbody>
    </table></div>
    @template.part.more(plan.conflictCount() - plan.conflicts().size())
  </section>
@endif
