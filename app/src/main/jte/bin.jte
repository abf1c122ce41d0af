@import dev.hindsight.console.*
@import dev.hindsight.history.RecycleBin
@param Frame frame
@param BinPage page
@template.part.layout(frame = frame, title = "Recycle bin", section = "Bin", body = @`
  <header class="title"><div><h1>Recycle bin</h1><p class="dim">What was dropped or truncated within retention. The bin saves ${page.limit()}.</p></div></header>
  @if(page.losses().isEmpty())
    <section class="card">@template.part.empty("The recycle bin is empty", "Nothing has been dropped or truncated in the history that your role may read.")</section>
  @endif
  @for(var loss : page.losses())
    !{var transaction = loss.transaction();}
    <section class="card loss">
      <header>
        <div>
          <a class="time" href="${Query.to("/transaction").with("lsn", transaction.lsn()).toString()}">@template.part.time(frame, transaction.time())</a>
          <span class="dim">xid ${transaction.xid()}@if(!transaction.who().isEmpty()) · <bdi>${transaction.who()}</bdi>@endif</span>
        </div>
        @if(loss.items().stream().filter(item -> !item.isBack()).count() > 1)<a href="${loss.restoreAll().toString()}">Undo the whole transaction…</a>@endif
      </header>
      <div class="scroll"><table>
        <thead><tr><th>What</th><th class="number">Rows</th><th></th></tr></thead>
        <tbody>
        @for(var item : loss.items())
          !{var isTruncated = item.kind() == RecycleBin.Kind.ROWS;}
          <tr>
            <td>
              <span class="tag delete">${isTruncated ? "truncated" : "dropped " + Words.name(item.kind())}</span>
              <bdi>${item.name()}</bdi>@if(!item.name().equals(item.instance().source())) <span class="dim">of ${item.instance().source()}</span>@endif
            </td>
            <td class="number">${Words.number(loss.rows(item))}</td>
            <td class="links">
              @if(item.isBack())
                <span class="tag insert">brought back</span>
              @else
                @if(item.undoId() != null && item.kind() != RecycleBin.Kind.COLUMN)<a class="tag insert" href="/journal?before=${item.undoId() + 1}">see undo #${item.undoId()}</a>@endif
                <a data-row class="button" href="${loss.restore(item).toString()}">Restore…</a>
              @endif
            </td>
          </tr>
        @endfor
        </tbody>
      </table></div>
    </section>
  @endfor
  @template.part.pager(query = frame.query(), key = "before", next = page.older())
`)
