@import dev.hindsight.console.*
@param Frame frame
@param SearchPage page
!{var query = frame.query();}
@template.part.layout(frame = frame, title = "Search", body = @`
  <header class="title"><div><h1>Search</h1><p class="dim">Rows that have or had a text in any captured column, deleted ones too</p></div></header>
  <section class="card">
    <form class="bar" action="/search" autocomplete="off">
      <label class="grow">Text <input type="search" name="q" value="${query.text("q")}" placeholder="An address, a name, an order number" required autofocus="${page.found() == null}"></label>
      @template.part.tables(instances = page.instances(), chosen = page.chosen())
      <label class="check beside"><input type="checkbox" name="whole" checked="${query.has("whole")}"> Whole values only</label>
      <button class="primary">Search</button>
    </form>
    @if(page.found() != null && page.found().isEmpty())
      @template.part.empty("No row has or had that text", "Letter case does not matter. Only the tables and the history that your role may read were searched.")
    @endif
  </section>
  @if(page.found() != null)@template.part.found(frame, page)@endif
  @template.part.notes(lines = page.warnings())
`)
