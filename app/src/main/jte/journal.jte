@import dev.hindsight.console.*
@param Frame frame
@param JournalPage page
@template.part.layout(frame = frame, title = "Journal", section = "Journal", body = @`
  <header class="title"><div><h1>Journal</h1><p class="dim">The undos, rewinds and redos that were applied, here or elsewhere. A redo takes one back.</p></div></header>
  <section class="card">
    @if(page.entries().isEmpty())
      @template.part.empty("Nothing has been undone", "Open a transaction and choose Undo. You see a preview before anything changes.")
    @else
      <div class="scroll"><table>
        <thead><tr><th>Entry</th><th>Applied</th><th>Who</th><th>What</th><th></th></tr></thead>
        <tbody>
        @for(var entry : page.entries())
          <tr>
            <td class="time"><b>#${entry.id()}</b></td>
            <td class="time">
              @if(entry.lsn() == null || !entry.isCaptured())@template.part.time(frame, entry.time())@else<a data-row href="/transaction?lsn=${entry.lsn()}">@template.part.time(frame, entry.time())</a>@endif
            </td>
            <td>${entry.who()}</td>
            <td>
              <bdi>${Words.cut(entry.summary(), 2000)}</bdi>
              @if(entry.reversedBy() > 0)
                <div class="dim">${entry.isReversedInPart() ? "Only " + entry.reversedPart() + " taken" : "Taken"} back, by #${entry.reversedBy()}.</div>
              @endif
            </td>
            <td class="links">
              @if(entry.isRedoable())
                <a class="button" href="/undo?redo=${entry.id()}">${entry.isReversedInPart() ? "Redo the rest…" : "Redo…"}</a>
              @endif
            </td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    @endif
    @template.part.pager(query = frame.query(), key = "before", next = page.older())
  </section>
`)
