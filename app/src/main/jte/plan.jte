@import dev.hindsight.console.*
@import dev.hindsight.undo.report.RowListing
@import dev.hindsight.undo.schema.Action
@param Frame frame
@param PlanPage page
!{var query = frame.query(); var plan = page.plan(); var title = "The whole " + PreviewPage.verb(page.request()).toLowerCase() + " plan";}
@template.part.layout(frame = frame, title = title, section = "Undo", body = @`
  <header class="title">
    <div><h1>${title}</h1><p class="dim"><bdi>${PreviewPage.scope(page.request(), frame.words())}</bdi></p></div>
    <a class="button primary" href="${PlanPage.preview(query).toString()}">Back to the preview</a>
  </header>
  @if(PlanPage.isOutdated(query, plan))
    <p class="note warning" role="alert"><b>The rows have changed since the preview.</b> This is the plan as it is now, <code>${plan.hash()}</code>. The one that you saw can no longer be applied.</p>
  @endif
  <section class="card" id="whole">
    <nav class="tabs" aria-label="Parts of the plan">
      @for(var part : PlanPage.Part.values())
        <a href="${PlanPage.unfiltered(query).with("part", Words.name(part)).toString()}" aria-current="${part == page.part() ? "true" : null}">${
          part == PlanPage.Part.ROWS ? Words.count(plan.rowCount(), "row") + " to write"
          : part == PlanPage.Part.CONFLICTS ? Words.count(plan.conflictCount(), "conflict") : Words.count(plan.transactionCount(), "transaction")}</a>
      @endfor
    </nav>
    <form class="bar" action="${query.path()}" autocomplete="off">
      @template.part.hidden(PlanPage.unfiltered(query))
      @if(page.part() != PlanPage.Part.TRANSACTIONS)
        <label>Table
          <select name="in">
            <option value="">All tables</option>
            @for(var table : page.tables(query))<option value="${table}" selected="${table.equals(query.text("in"))}">${table}</option>@endfor
          </select>
        </label>
      @endif
      @if(page.part() == PlanPage.Part.ROWS)
        <label>Action
          <select name="action">
            <option value="">Any</option>
            @for(var action : Action.values())<option selected="${action.name().equalsIgnoreCase(query.text("action"))}">${Words.name(action)}</option>@endfor
          </select>
        </label>
      @endif
      <label class="grow">Containing <input name="text" value="${query.text("text")}" placeholder="${page.part() == PlanPage.Part.ROWS ? "A key, a column or a value" : page.part() == PlanPage.Part.CONFLICTS ? "A key or a reason" : "An actor, a table or an xid"}"></label>
      <button>Filter</button>
    </form>
    @if(page.start() >= page.total())
      @template.part.empty("Nothing here", page.total() > 0 ? "The list ends before this page." : "The plan has none, or none that the filters let pass.")
    @elseif(page.part() == PlanPage.Part.ROWS)
      @for(var table : page.rows().stream().map(RowListing.Entry::table).distinct().toList())
        <h2 class="group">${table}</h2>
        @template.part.plannedRows(page.rows().stream().filter(each -> each.table().equals(table)).map(RowListing.Entry::row).toList())
      @endfor
    @elseif(page.part() == PlanPage.Part.CONFLICTS)
      @template.part.conflictRows(page.conflicts())
    @else
      @template.part.plannedTransactions(page.transactions())
    @endif
    @if(page.start() < page.total())
      <p class="dim more" id="range">${Words.number(page.start() + 1)} to ${Words.number(page.end())} of ${Words.number(page.total())}</p>
      @template.part.downloads(query.with("plan", plan.hash()))
    @endif
    @template.part.pager(query = query, key = "start", next = page.end() < page.total() ? query.with("start", page.end()) : null, labels = new String[] {"First", "Next"})
  </section>
`)
