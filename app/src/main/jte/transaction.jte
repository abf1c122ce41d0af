@import dev.hindsight.console.*
@param Frame frame
@param TransactionPage page
!{var query = frame.query(); var entry = page.entry(); var diff = page.diff();}
@template.part.layout(frame = frame, title = "Transaction " + entry.xid(), section = "Transactions", body = @`
  <header class="title">
    <div>
      <h1>Transaction ${entry.xid()}</h1>
      <p class="dim">Changed ${Words.count(entry.rows(), "row")} at @template.part.time(frame, entry.time())</p>
    </div>
    @if(diff != null)
      <div class="actions">
        <a class="button" href="${Query.to("/as-of").with("table", page.instance().name()).with("at", entry.lsn().previous()).toString()}">Table just before</a>
        <a class="button" href="${page.rewind().toString()}">Rewind to before…</a>
        <a class="button primary" id="undo" href="${page.undo().toString()}">Undo…</a>
      </div>
    @endif
  </header>
  <section class="card">
    <dl class="facts">
      <dt>Who</dt><dd>@if(entry.who().isEmpty())<span class="dim">Not recorded</span>@else<bdi>${entry.who()}</bdi>@endif</dd>
      @if(entry.details() != null)<dt>Details</dt><dd><code>${entry.details()}</code></dd>@endif
      <dt>LSN</dt><dd><code>${entry.lsn().toString()}</code></dd>
      @for(var event : entry.events())<dt>Event</dt><dd><code>${Words.cut(event, 4000)}</code></dd>@endfor
    </dl>
  </section>
  @if(diff != null)
    <section class="card">
      <nav class="tabs" aria-label="Tables">
        @for(var each : entry.tables())
          <a href="${query.carry("/transaction", "lsn").with("table", each.instance().name()).toString()}" aria-current="${each.instance().equals(page.instance()) ? "true" : null}">${Words.label(each.instance(), page.instances())}
            @template.part.counts(each.inserts(), each.updates(), each.deletes())</a>
        @endfor
      </nav>
      <form class="bar" action="/transaction" autocomplete="off">
        @template.part.hidden(query.carry("/transaction", "lsn").with("table", page.instance().name()))
        @template.part.filters(diff.columns(), query.filters())
        <button>Filter</button>
        @if(!query.filters().isEmpty() && !diff.rows().isEmpty())
          <a class="button push" href="${query.carry("/undo", "lsn", "col", "op", "val").with("table", page.instance().name()).toString()}">Undo only these rows…</a>
        @endif
      </form>
      @if(diff.rows().isEmpty())
        @template.part.empty("No changed row matches", "A row is shown if it met the filters before or after its change.")
      @else
        <div class="scroll"><table class="data" id="diff">
          <thead><tr><th>Change</th>@for(var column : page.columns())<th>${Words.column(column.name())}</th>@endfor</tr></thead>
          <tbody>
          @for(var change : page.changes())
            <tr class="${change.kind()}">
              <td><span class="tag ${change.kind()}">${change.kind()}</span></td>
              @for(var cell : change.cells())
                <td class="${cell.isChanged() ? "changed" : null}">
                  @if(cell.isChanged())
                    <del>@template.part.value(value = cell.shown().before())</del>
                    <ins>@template.part.cell(cell.shown().after(), cell.isKey() ? change.timeline() : null)</ins>
                  @else
                    @template.part.cell(cell.shown().after(), cell.isKey() ? change.timeline() : null)
                  @endif
                  @template.part.whole(cell.shown().whole())
                </td>
              @endfor
            </tr>
          @endfor
          </tbody>
        </table></div>
        @template.part.downloads(query.with("table", page.instance().name()))
      @endif
      @template.part.pager(query = query, key = "start", next = diff.next() == null ? null : query.with("start", diff.next()), labels = new String[] {"First", "Next"})
    </section>
  @endif
`)
