@import dev.hindsight.console.*
@import dev.hindsight.history.Log
@param Frame frame
@param java.util.List<dev.hindsight.catalog.Instance> instances
@param java.util.List<Log.Entry> entries
@param boolean selects = false
<div class="scroll">
<table class="entries">
  <thead><tr>
    @if(selects)<th class="pick"><span class="unseen">Select</span></th>@endif
    <th>Committed</th><th>Who</th><th>What</th><th class="number">Rows</th><th class="number">Xid</th>
  </tr></thead>
  <tbody>
  @for(var entry : entries)
    <tr>
      @if(selects)
        <td class="pick">@if(entry.rows() > 0)<input type="checkbox" name="lsn" value="${entry.lsn().toString()}" aria-label="Select transaction ${entry.xid()}">@endif</td>
      @endif
      <td class="time"><a data-row href="/transaction?lsn=${entry.lsn().toString()}">@template.part.time(frame, entry.time())</a></td>
      <td>@if(entry.who().isEmpty())<span class="dim">—</span>@else<a class="who" href="${frame.query().carry("/transactions", "from", "to", "table", "rows").with("actor", entry.who()).toString()}" title="Only this actor's"><bdi>${Words.cut(entry.who(), 80)}</bdi></a>@endif</td>
      <td>
        @for(var event : entry.events().stream().limit(3).toList())<code class="event">${Words.cut(event, 100)}</code> @endfor
        @for(var each : entry.tables())
          <span class="touched">${Words.label(each.instance(), instances)} @template.part.counts(each.inserts(), each.updates(), each.deletes())</span>
        @endfor
      </td>
      <td class="number">${Words.number(entry.rows())}</td>
      <td class="number dim">${entry.xid()}</td>
    </tr>
  @endfor
  </tbody>
</table>
</div>
