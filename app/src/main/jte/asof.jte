@import dev.hindsight.console.*
@param Frame frame
@param AsOfPage page
!{var query = frame.query(); var rows = page.rows();}
@template.part.layout(frame = frame, title = "As of", section = "As of", body = @`
  <header class="title">
    <div>
      <h1>${rows == null ? "A table as it was" : Words.label(page.instance(), page.instances()) + " as it was"}</h1>
      <p class="dim">${rows == null ? "Its rows at any moment within retention" : page.time() == null ? "At " + page.moment().text() : "At " + frame.words().time(page.time())}</p>
    </div>
    @if(rows != null)
      <a class="button" href="${query.carry("/undo", "col", "op", "val").with("table", page.instance().name()).with("rewind", query.text("at")).toString()}">Rewind to this moment…</a>
    @endif
  </header>
  <section class="card">
    @if(page.instance() == null)
      @template.part.empty("There is no history that your role may read", "The database's owner can enable a table under Settings.")
    @else
      <form class="bar" action="/as-of" autocomplete="off" data-filtered>
        @template.part.tables(page.instances(), page.instance().name(), false)
        <label class="grow">Moment <input name="at" value="${query.text("at")}" placeholder="10m ago, yesterday 6pm, an LSN" required></label>
        @template.part.filters(page.columns(), query.filters())
        <button class="primary">Show</button>
      </form>
      @if(rows != null)
        @template.part.notes(lines = rows.caveats())
      @endif
      @if(rows == null)
        @template.part.empty("Choose a table and a moment", "Times can be typed as you would say them: 10m ago, today 9am, 2026-03-02 14:30.")
      @elseif(rows.rows().isEmpty())
        @template.part.empty("No rows at that moment", "The table was empty, or no row met the filters then.")
      @elseif(query.has("whole"))
        <dl class="facts" id="row">
          @for(int i = 0; i < rows.columns().size(); i++)
            <dt>${Words.column(rows.columns().get(i).name())}</dt><dd>@template.part.value(rows.rows().get(0).get(i), ValuePage.PART)</dd>
          @endfor
        </dl>
      @else
        <div class="scroll"><table class="data" id="rows">
          <thead><tr>@for(var column : rows.columns())<th>${Words.column(column.name())}</th>@endfor</tr></thead>
          <tbody>
          @for(int place = 0; place < rows.rows().size(); place++)
            !{var row = rows.rows().get(place); var timeline = RowPage.address(page.instance(), rows.columns(), row);}
            <tr>
              @for(int i = 0; i < row.size(); i++)
                <td>
                  @template.part.cell(row.get(i), rows.columns().get(i).keyPlace() > 0 ? timeline : null)
                  @template.part.whole(Words.isLonger(row.get(i), PageModel.LONGEST) ? page.whole(query, place) : null)
                </td>
              @endfor
            </tr>
          @endfor
          </tbody>
        </table></div>
        @template.part.downloads(query.with("table", page.instance().name()).with("at", page.moment().text()))
      @endif
      @if(rows != null)
        @template.part.pager(query = query, key = "after", next = rows.next().isEmpty() ? null : query.withAll("after", rows.next()), labels = new String[] {"First", "Next"})
      @endif
    @endif
  </section>
`)
