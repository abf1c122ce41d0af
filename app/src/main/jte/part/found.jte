@import dev.hindsight.console.*
@param Frame frame
@param SearchPage page
@for(var table : page.found())
  !{var more = table.next() == null ? null : frame.query().with("table", table.instance().name()).with("after", table.next());}
  <section class="card found">
    <header><h2>${Words.label(table.instance(), page.instances())}</h2></header>
    <div class="scroll"><table class="data">
      <thead><tr><th>Row</th><th>Found in</th><th>Last change</th></tr></thead>
      <tbody>
      @for(var hit : table.hits())
        !{var row = hit.row(); var address = SearchPage.address(table.instance(), hit);}
        <tr>
          <td>
            @if(address == null)<bdi class="value">${row.label()}</bdi>@else<a data-row href="${address.toString()}"><bdi class="value">${row.label()}</bdi></a>@endif
            @if(!row.exists())<span class="tag delete">deleted</span>@endif
            @if(row.note() != null)<span class="tag">${row.note()}</span>@endif
          </td>
          <td>
            @for(var match : hit.matches())
              <div><span class="dim">${Words.column(match.column())} ${match.isCurrent() ? "is" : row.exists() && row.key().isEmpty() ? "is or was" : "was"}</span> <bdi class="value">${match.excerpt()}</bdi></div>
            @endfor
          </td>
          <td>
            @if(row.changes().isEmpty())
              <span class="dim">None in history</span>
            @else
              !{var change = row.changes().get(0);}
              <span class="tag ${change.kind()}">${change.kind()}</span> <span class="time">@template.part.time(frame, change.time())</span> <bdi class="dim">${change.who()}</bdi>
              @if(change.note() != null)<span class="tag">${change.note()}</span>@endif
            @endif
          </td>
        </tr>
      @endfor
      </tbody>
    </table></div>
    @template.part.pager(query = frame.query(), key = "after", next = more, labels = new String[] {"First", "More of this table"})
  </section>
@endfor
