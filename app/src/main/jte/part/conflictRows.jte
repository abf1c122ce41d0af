@import dev.hindsight.undo.*
@param java.util.List<Plan.Conflict> conflicts
<div class="scroll"><table>
  <thead><tr><th>Row</th><th>Why</th><th>Changed by</th></tr></thead>
  <tbody>
  @for(var conflict : conflicts)
    <tr>
      <td>${conflict.table()}<br><code>${conflict.row()}</code></td>
      <td><bdi>${conflict.reason()}</bdi></td>
      <td>@for(var cause : conflict.causes())<div><a href="/transaction?lsn=${cause.lsn()}">xid ${cause.xid()}</a> <bdi class="dim">${cause.who()}</bdi></div>@endfor</td>
    </tr>
  @endfor
  </tbody>
</table></div>
