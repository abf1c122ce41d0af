@import dev.hindsight.console.*
@param long count
@if(count > 0)<p class="dim more">and ${Words.number(count)} more</p>@endif
