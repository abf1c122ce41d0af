@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param Plan plan
@param OnConflict mode
@param Query whole = null
!{var all = whole == null ? null : whole.with("part", "conflicts");}
@if(plan.conflictCount() > 0)
  <section class="card" id="conflicts">
    <header><h2>${Words.count(plan.conflictCount(), "row")} in conflict${plan.isBlocked() ? "" : mode == OnConflict.SKIP ? ", skipped" : ", overwritten"}</h2></header>
    @template.part.conflictRows(plan.conflicts())
    @template.part.more(plan.conflictCount() - plan.conflicts().size(), all)
  </section>
@endif
