@import dev.hindsight.console.*
@param Query address
@if(address != null) <a class="whole" href="${address.toString()}">Show all</a>@endif