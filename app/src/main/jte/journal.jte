@import dev.hindsight.console.*
@param Frame frame
@param JournalPage page
@template.part.layout(frame = frame, title = "Journal", section = "Journal", body = @`
  <header class="title"><div><h1>Journal</h1><p class="dim">The undos, rewinds and redos that were applied, here or elsewhere. Each can be taken back.</p></div></header>
  <section class="card">
    @if(page.entries().isEmpty())
      @template.part.empty("Nothing has been undone", "Open a transaction and choose Undo. You see a preview before anything changes.")
    @else
      <div class="scroll"><table>
        <thead><tr><th>Entry</th><th>Applied</th><th>Who</th><th>What</th><th></th></tr></thead>
        <tbody>
        @for(var entry : page.entries())
          <tr>
            <td class="time"><b>#${entry.id()}</b> ${entry.action()}@if(entry.reverses() > 0) of #${entry.reverses()}@endif</td>
            <td class="time">
              @if(entry.lsn() == null)${frame.words().time(entry.time())}@else<a data-row href="/transaction?lsn=${entry.lsn()}">${frame.words().time(entry.time())}</a>@endif
            </td>
            <td>${entry.who()}</td>
            <td>${Words.cut(entry.summary(), 600)}</td>
            <td class="links">
              @if(entry.reversedBy() > 0)
                <span class="dim">${entry.isReversedInPart() ? "Partly taken" : "Taken"} back by #${entry.reversedBy()}</span>
              @endif
              @if(entry.reversedBy() == 0 || entry.isReversedInPart())
                <a class="button" href="/undo?redo=${entry.id()}">Redo…</a>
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
