@import dev.hindsight.console.*
@param long count
@param Query all
@if(count > 0 || all != null)
  <p class="dim more">
    @if(count > 0)and ${Words.number(count)} more@endif
    @if(all != null)<a class="push" href="${all.toString()}">${count > 0 ? "Read, filter or download all" : "Filter or download"} →</a>@endif
  </p>
@endif
