@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param PreviewPage page
<div class="note error" id="advice" role="alert">
  <b>Conflicts block this plan.</b> Nothing has been changed.
  @if(page.plan().conflictsWithUndos())
    An earlier undo is the cause, so this may be undone already. See the <a href="/journal">journal</a>.
  @endif
  @if(page.plan().advice().isEmpty())
    No option gets past them and leaves anything to undo.
  @endif
  @for(var advice : page.plan().advice())
    <div>
      @if(advice.certainty() == WayPast.Certainty.NEEDS_APPLY)
        ${advice.effect()}, in a terminal, since only triggers show these conflicts: <code>hindsight ${advice.command()} --apply</code>
      @else
        <a href="${page.following(advice)}">${advice.effect()}</a>
      @endif
      @if(!advice.ignored().isEmpty())<bdi>(${String.join(", ", advice.ignored())})</bdi>@endif
      @if(advice.certainty() == WayPast.Certainty.UNTRIED)<small>Too large to try here; its preview shows whether it works.</small>@endif
    </div>
  @endfor
</div>
