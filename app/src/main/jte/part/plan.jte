@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param Plan plan
@param Query whole
@if(!plan.structure().isEmpty())
  <section class="card">
    <header><h2>Structure</h2></header>
    <div class="scroll"><table>
      <thead><tr><th>Action</th><th>Object</th><th>With</th></tr></thead>
      <tbody>
      @for(var step : plan.structure())
        <tr>
          <td>@if(step.action().equals("drop"))<span class="tag delete">drop again</span>@else<span class="tag insert">bring back</span>@endif</td>
          <td><bdi>${step.object()}</bdi></td><td class="dim">${String.join(", ", step.parts())}</td>
        </tr>
      @endfor
      </tbody>
    </table></div>
  </section>
@endif
@for(var table : plan.tables())
  <section class="card">
    <header>
      <h2>${table.name()}</h2>
      <div>@template.part.counts(table.inserts(), table.updates(), table.deletes(), new String[] {"to insert", "to update", "to delete"})</div>
    </header>
    @template.part.plannedRows(table.samples())
    @template.part.more(table.inserts() + table.updates() + table.deletes() - table.samples().size(), whole.with("in", table.name()))
    @if(!table.crossed().isEmpty())
      <p class="note warning">Through the selected updates, ${Words.count(table.entered(), "row")} came to meet the filters and ${table.left()} ceased to, such as: <bdi>${String.join("; ", table.crossed())}</bdi></p>
    @endif
  </section>
@endfor
@if(plan.transactionCount() > 0)
  <section class="card">
    <header><h2>From ${Words.count(plan.transactionCount(), "transaction")}</h2></header>
    @template.part.plannedTransactions(plan.transactions())
    @template.part.more(plan.transactionCount() - plan.transactions().size(), whole.with("part", "transactions"))
  </section>
@endif
@if(!plan.triggers().isEmpty())
  <section class="card"><header><h2>Triggers that will fire</h2></header>@for(var line : plan.triggers())<pre>${line}</pre>@endfor</section>
@endif
@if(!plan.ddl().isEmpty())
  <section class="card"><header><h2>Migrations since, which stay</h2></header>@for(var line : plan.ddl())<pre>${Words.cut(line, 1000)}</pre>@endfor</section>
@endif
