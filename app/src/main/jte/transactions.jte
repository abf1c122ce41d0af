@import dev.hindsight.console.*
@param Frame frame
@param TransactionsPage page
!{var query = frame.query(); var words = frame.words(); var log = page.log();}
@template.part.layout(frame = frame, title = "Transactions", section = "Transactions", body = @`
  <header class="title">
    <div>
      <h1>Transactions</h1>
      <p class="dim">${log.from() == null ? "From the start of history" : "After " + words.moment(log.from())}, up to ${log.to() != null ? words.moment(log.to()) : frame.notices().backlog() == null ? "now" : "where capture has got"}${log.isActorPart() ? ", by anyone with “" + log.actor() + "” in their name" : ""}</p>
    </div>
  </header>
  <section class="card">
    <form class="bar" action="/transactions" autocomplete="off">
      <label class="grow">From <input name="from" value="${query.text("from")}" placeholder="1h ago, today 9am, an LSN"></label>
      <label class="grow">To <input name="to" value="${query.text("to")}" placeholder="now"></label>
      @template.part.tables(instances = page.instances(), chosen = page.chosen())
      <label>Actor <input name="actor" value="${query.text("actor")}" placeholder="Anyone" size="12"></label>
      <label>Rows, at least <input name="rows" value="${query.text("rows")}" inputmode="numeric" placeholder="Any" size="9"></label>
      <button class="primary">Filter</button>
      @if(!query.parameters().isEmpty())<a class="button quiet" href="/transactions">Clear</a>@endif
    </form>
    <div class="low">
      @template.part.chart(frame, page.chart(), query.without("before"))
    </div>
  </section>
  @if(!page.chart().peaks().isEmpty() && page.older() != null && !query.has("before"))
    <section class="card" id="peaks">
      <header><h2>Largest in this time</h2></header>
      @template.part.entries(frame = frame, instances = page.instances(), entries = page.chart().peaks().stream().limit(3).toList())
    </section>
  @endif
  <form class="card" id="list" action="/undo">
    @if(page.entries().isEmpty())
      @template.part.empty("No transaction matches", "Widen the time, or clear a filter. Only tables that your role may read are listed.")
    @else
      @template.part.hidden(query.carry("/undo", "table"))
      <header>
        <h2>Newest first</h2>
        <div class="actions">
          @if(page.undoAll(query) != null)
            <a class="button" href="${page.undoAll(query).toString()}">Undo all that match…</a>
          @elseif(log.isActorPart())
            <small class="aside">To undo all that one actor did, click the name.</small>
          @endif
          <button id="undo-selected">Undo selected…</button>
        </div>
      </header>
      @template.part.entries(frame = frame, instances = page.instances(), entries = page.entries(), selects = true)
    @endif
    @template.part.pager(query = query, key = "before", next = page.older())
  </form>
`)
