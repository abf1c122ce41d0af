@import dev.hindsight.console.*
@param Frame frame
@param SelectPage page
!{var window = page.window().query(); var rewind = page.rewind().query();}
@template.part.layout(frame = frame, title = "Undo", section = "Undo", body = @`
  <header class="title">
    <div><h1>Undo</h1><p class="dim">Nothing changes until you have seen a preview and confirmed it. For single transactions, select them in <a href="/transactions">the list</a>.</p></div>
  </header>
  @if(page.window().instances().isEmpty())
    <section class="card">@template.part.empty("There is no history that your role may read", "The database's owner can enable a table under Settings.")</section>
  @else
    <div class="pair">
      <form class="card stack" id="window" action="/undo" autocomplete="off">
        <h2>Undo a window</h2>
        <p class="dim">Reverses what committed in it, and keeps later changes.</p>
        <label>From <input name="from" value="${window.text("from")}" placeholder="1h ago, today 9am, an LSN" required></label>
        <label>To <input name="to" value="${window.text("to")}" placeholder="now"></label>
        <label>Actor <input name="actor" value="${window.text("actor")}" placeholder="Anyone"></label>
        @template.part.narrowing(page.window(), "Only these tables")
        @template.part.changes(page.window())
        <div class="actions"><button class="primary">Preview</button><button name="edit" value="window" formnovalidate>Show the table's filters</button></div>
      </form>
      <form class="card stack" id="rewind" action="/undo" autocomplete="off">
        <h2>Rewind tables</h2>
        <p class="dim">Puts their rows back as they were at a moment.</p>
        <label>Moment <input name="rewind" value="${rewind.text("rewind")}" placeholder="10m ago, yesterday 6pm, an LSN" required></label>
        @template.part.narrowing(page.rewind(), "Tables")
        <div class="actions"><button class="primary">Preview</button><button name="edit" value="rewind" formnovalidate>Show the table's filters</button></div>
      </form>
    </div>
    <script src="/assets/undo.js"></script>
  @endif
`)
