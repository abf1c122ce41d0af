@import dev.hindsight.console.*
@param Query query
@param String key
@param Query next
@param String[] labels = new String[] {"Newest", "Older"}
@if(next != null || query.parameters().containsKey(key))
  <nav class="pager" aria-label="Pages">
    @if(query.parameters().containsKey(key))<a class="button" href="${query.without(key).toString()}">${labels[0]}</a>@endif
    @if(next != null)<a class="button" rel="next" href="${next.toString()}">${labels[1]} →</a>@endif
  </nav>
@endif
