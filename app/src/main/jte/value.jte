@import dev.hindsight.console.*
@param Frame frame
@param ValuePage page
!{var cell = page.cell(); var excerpt = page.excerpt(); var title = cell.instance().source() + "." + Words.column(cell.column().name());}
@template.part.layout(frame = frame, title = title, section = "Transactions", body = @`
  <header class="title">
    <div>
      <h1>${title}</h1>
      <p class="dim">
        ${Words.count(excerpt.length(), "character")}${excerpt.length() > ValuePage.PART ? ", shown from character " + Words.number(excerpt.start() + 1) : ""}.
        @if(page.isChanged())The first difference is at character ${Words.number(excerpt.common() + 1)}.@endif
      </p>
    </div>
    <a class="button" href="${Query.to("/transaction").with("lsn", cell.lsn()).with("table", cell.instance().name()).toString()}">Its transaction</a>
  </header>
  <div class="pair">
    @for(var side : new String[][] {{"Before", "delete", "insert", excerpt.before()}, {"After", "insert", "delete", excerpt.after()}})
      @if(!excerpt.kind().equals(side[2]))
        <section class="card ${side[1]}">
          <header><h2>${side[0]}</h2></header>
          @if(side[3] == null)
            <i class="none">NULL</i>
          @else
            !{var parts = page.split(side[3]);}
            <div class="value">${parts.get(0)}<mark>${parts.get(1)}</mark>${parts.get(2)}</div>
          @endif
        </section>
      @endif
    @endfor
  </div>
  @template.part.pager(query = frame.query(), key = "start", next = page.next(), labels = new String[] {"Start", "Next part"})
`)
