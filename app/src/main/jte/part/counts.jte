@import dev.hindsight.console.*
@param long inserts
@param long updates
@param long deletes
@param String[] verbs = new String[] {"inserted", "updated", "deleted"}
@if(inserts > 0)<span class="tag insert">${Words.number(inserts)} ${verbs[0]}</span>@endif
@if(updates > 0)<span class="tag update">${Words.number(updates)} ${verbs[1]}</span>@endif
@if(deletes > 0)<span class="tag delete">${Words.number(deletes)} ${verbs[2]}</span>@endif
