@import dev.hindsight.console.*
@import dev.hindsight.undo.ChangeFilter
@param Controls controls
!{var query = controls.query();}
<details open="${controls.choosesChanges()}" class="changes">
  <summary>Only some changes</summary>
  <div class="stack">
    <label>Kind
      <select name="only">
        <option value="">Every kind</option>
        @for(var kind : ChangeFilter.Kind.values())
          <option value="${Words.name(kind)}" selected="${kind.name().equalsIgnoreCase(query.text("only"))}">Only ${Words.name(kind)}s</option>
        @endfor
      </select>
    </label>
    <fieldset class="choices tables columns">
      <legend>Only these columns of updates</legend>
      @for(var name : controls.columnChoices())
        <label class="check"><input type="checkbox" name="column" value="${name}" checked="${controls.chosenColumns().contains(name)}"> <bdi>${name}</bdi></label>
      @endfor
      @if(controls.columns().isEmpty())<input name="column" placeholder="column or table.column" aria-label="A column to undo">@endif
    </fieldset>
    @if(controls.columns().isEmpty())
      <small>With exactly one table, you can choose changes by their old and new values.</small>
    @else
      @template.part.filters(controls.columns(), query.filters("old-"), "old-", "Where the old value of")
      @template.part.filters(controls.columns(), query.filters("new-"), "new-", "Where the new value of")
    @endif
  </div>
</details>
