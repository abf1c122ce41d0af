@import dev.hindsight.console.*
@param Query query
@for(var entry : query.parameters().entrySet())
  @for(var value : entry.getValue())
    <input type="hidden" name="${entry.getKey()}" value="${value}">
  @endfor
@endfor
