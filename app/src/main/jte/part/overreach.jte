@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param Plan plan
@if(!plan.overreach().isEmpty())
  <div class="note warning" id="overreach" role="alert">
    <b>The cascade also writes ${Words.count(plan.overreachCount(), "row")} beyond the tables and filters that you chose.</b>
    @for(var each : plan.overreach())
      <div>
        ${each.table()} @template.part.counts(each.inserts(), each.updates(), each.deletes(), new String[] {"to insert", "to update", "to delete"})
        <bdi class="dim">${String.join("; ", each.rows())}${each.rowCount() > each.rows().size() ? "; …" : ""}</bdi>
      </div>
    @endfor
  </div>
@endif
