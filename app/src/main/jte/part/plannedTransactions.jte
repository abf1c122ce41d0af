@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param java.util.List<Plan.Transaction> transactions
<div class="scroll"><table>
  <thead><tr><th>Committed</th><th>Who</th><th>What</th><th class="number">Xid</th></tr></thead>
  <tbody>
  @for(var each : transactions)
    <tr>
      <td class="time"><a data-row href="/transaction?lsn=${each.lsn()}">${each.committed()}</a></td>
      <td><bdi>${each.who().isEmpty() ? "—" : each.who()}</bdi></td><td>${Words.cut(each.what(), 300)}</td><td class="number dim">${each.xid()}</td>
    </tr>
  @endfor
  </tbody>
</table></div>
