@import dev.hindsight.console.*
@param Frame frame
@param RowPage page
!{var query = frame.query(); var values = query.all("key");}
@template.part.layout(frame = frame, title = "A row of " + page.label(), section = "Transactions", body = @`
  <header class="title">
    <div><h1>A row of ${page.label()}</h1><p class="dim">Each change to it, newest first, also under its other keys</p></div>
  </header>
  @if(page.key().isEmpty())
    <section class="card">@template.part.empty("This table has no key by which to follow a row", "Filter the rows of a transaction instead.")</section>
  @else
    <section class="card">
      <form class="bar" action="/row" autocomplete="off">
        <input type="hidden" name="table" value="${page.instance().name()}">
        @for(int i = 0; i < page.key().size(); i++)
          <label>${page.key().get(i).name()} <input name="key" value="${i < values.size() ? values.get(i) : ""}"></label>
        @endfor
        <button class="primary">Show its timeline</button>
      </form>
    </section>
  @endif
  @template.part.notes(lines = page.breaks().stream().map(cause -> "the row may have changed unseen: " + cause).toList())
  @if(page.changes() != null)
    @if(page.changes().isEmpty())
      <section class="card">@template.part.empty("No captured change has this key", "The row has not changed within retention, or the key is another.")</section>
    @endif
    <ol class="timeline">
      @for(var change : page.changes())
        <li class="card ${change.kind()}">
          <header>
            <div>
              <span class="tag ${change.kind()}">${change.kind()}</span>
              @if(change.note() != null)<span class="tag">${change.note()}</span>@endif
              <a data-row class="time" href="${Query.to("/transaction").with("lsn", change.lsn()).with("table", page.instance().name()).toString()}">@template.part.time(frame, change.time())</a>
              <span class="dim">xid ${change.xid()}@if(!change.who().isEmpty()) · <bdi>${change.who()}</bdi>@endif</span>
            </div>
            @if(change.note() == null && (query.has("start") || !change.lsn().equals(page.changes().get(0).lsn())))
              <a href="${page.rewind(values, change.lsn()).toString()}">Rewind the row to here…</a>
            @endif
          </header>
          <dl class="facts">
            @for(int i = 0; i < change.cells().size(); i++)
              !{var cell = page.cells().get(change).get(i);}
              <dt>${Words.column(change.cells().get(i).column())}</dt>
              <dd class="changed">
                @if(!change.kind().equals("insert"))<del>@template.part.value(value = cell.before())</del>@endif
                @if(!change.kind().equals("delete"))<ins>@template.part.value(value = cell.after())</ins>@endif
                @template.part.whole(cell.whole())
              </dd>
            @endfor
          </dl>
        </li>
      @endfor
      @if(page.origin() != null)
        <li class="card origin"><a href="${page.rewind(values, page.origin()).toString()}">Rewind the row to before all of these…</a></li>
      @endif
    </ol>
    @template.part.pager(query = query, key = "start", next = page.older())
  @endif
`)
